import { parseInt64 } from './int64.js';
import type { Model } from './model.js';
import { own } from './values.js';

/** An object's labels, or those that it must have. */
export type Labels = Readonly<Record<string, string>>;
/** `matchLabels` and `matchExpressions`, all of which must hold. */
export type LabelSelector = Model<'V1LabelSelector'>;
type Requirement = Model<'V1LabelSelectorRequirement'>;

/** Whether `labels` satisfy `selector`. An empty selector matches everything, and an absent one nothing. */
export function matchesSelector(
  selector: LabelSelector | undefined,
  labels: Labels | undefined,
): boolean {
  if (!selector) return false;
  const { matchLabels, matchExpressions } = selector;
  for (const key in matchLabels) if (own(labels, key) !== matchLabels[key]) return false;
  return matchExpressions?.every((term) => satisfies(term, own(labels, term.key))) ?? true;
}

function satisfies({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return isLess(values[0], value);
    case 'Lt':
      return isLess(value, values[0]);
    default:
      throw new RangeError(`${JSON.stringify(operator)} is not a label selector operator`);
  }
}

function isLess(left: string | undefined, right: string | undefined): boolean {
  const [a, b] = [left, right].map((text) =>
    /^\d/.test(text ?? '') ? parseInt64(text) : undefined,
  );
  return a !== undefined && b !== undefined && a < b;
}
