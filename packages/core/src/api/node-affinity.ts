import { parseInt64 } from './int64.js';
import type { Model } from './model.js';
import { matchesSelector, type Labels } from './selector.js';

/** Terms of which a node must match one. */
export type NodeSelector = Model<'V1NodeSelector'>;
type Term = Model<'V1NodeSelectorTerm'>;
type Requirement = Model<'V1NodeSelectorRequirement'>;

interface LabelledNode {
  readonly metadata: { readonly name: string; readonly labels?: Labels };
}

interface Placement {
  readonly nodeSelector?: Labels;
  readonly affinity?: {
    readonly nodeAffinity?: {
      readonly requiredDuringSchedulingIgnoredDuringExecution?: NodeSelector;
    };
  };
}

const LABEL_VALUE = /^(?:[a-z\d](?:[\w.-]{0,61}[a-z\d])?)?$/i;

/** Whether a node satisfies both the `nodeSelector` and the required node affinity of a pod's spec. */
export function matchesNodeAffinity(spec: Placement | undefined, node: LabelledNode): boolean {
  const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return (
    matchesSelector({ matchLabels: spec?.nodeSelector }, node.metadata.labels) &&
    (!required || matchesNodeSelector(required, node))
  );
}

/** Whether any term matches a node. As for the scheduler, one that is empty or malformed matches none. */
export function matchesNodeSelector(selector: Partial<NodeSelector>, node: LabelledNode): boolean {
  return selector.nodeSelectorTerms?.some((term) => matchesTerm(term, node)) ?? false;
}

function matchesTerm(
  { matchExpressions = [], matchFields = [] }: Term,
  { metadata: { name, labels } }: LabelledNode,
): boolean {
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchFields.every((requirement) => matchesField(requirement, name)) &&
    matchExpressions.every(isWellFormed) &&
    matchesSelector({ matchExpressions }, labels)
  );
}

function matchesField({ key, operator, values = [] }: Requirement, name: string): boolean {
  const isEqual = values[0] === (key === 'metadata.name' ? name : '');
  return values.length === 1 && operator === (isEqual ? 'In' : 'NotIn');
}

function isWellFormed({ operator, values = [] }: Requirement): boolean {
  if (!values.every((value) => LABEL_VALUE.test(value))) return false;
  if (operator === 'In' || operator === 'NotIn') return values.length > 0;
  if (operator === 'Exists' || operator === 'DoesNotExist') return values.length === 0;
  const isComparison = operator === 'Gt' || operator === 'Lt';
  return isComparison && values.length === 1 && parseInt64(values[0]) !== undefined;
}
