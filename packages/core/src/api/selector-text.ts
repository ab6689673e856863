import { parseInt64 } from './int64.js';
import type { Model } from './model.js';
import type { LabelSelector } from './selector.js';

type Requirement = Model<'V1LabelSelectorRequirement'>;

const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const DOMAIN = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
const TERM = /^([^\s!=<>(),]+)(?:\s*(==|=|!=|>|<)\s*(\S*)|\s+(in|notin)\s*\(([^()]*)\))?$/;
const OPERATORS = new Map([
  ['=', 'In'],
  ['==', 'In'],
  ['in', 'In'],
  ['!=', 'NotIn'],
  ['notin', 'NotIn'],
  ['>', 'Gt'],
  ['<', 'Lt'],
]);

/** Reads the text form, such as `app=web,tier in (a,b),!canary`. */
export function parseSelector(text: string): LabelSelector {
  if (text.trim() === '') return {};
  const matchLabels = new Map<string, string>();
  const matchExpressions: Requirement[] = [];
  for (const term of splitTerms(text)) {
    const requirement = checked(parseTerm(term.trim()));
    const { key, operator, values: [value, ...others] = [] } = requirement;
    if (operator === 'In' && value !== undefined && others.length === 0 && !matchLabels.has(key)) {
      matchLabels.set(key, value);
    } else matchExpressions.push(requirement);
  }
  return { matchLabels: Object.fromEntries(matchLabels), matchExpressions };
}

/** Writes the text form, sorted by key. It refuses a key or value that would change the meaning. */
export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const terms = [
    ...Object.entries(matchLabels).map(([key, value]) => {
      checked({ key, operator: 'In', values: [value] });
      return { key, text: `${key}=${value}` };
    }),
    ...matchExpressions.map((term) => ({ key: term.key, text: formatTerm(checked(term)) })),
  ];
  terms.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0));
  return terms.map(({ text }) => text).join(',');
}

function splitTerms(text: string): string[] {
  const terms: string[] = [];
  let start = 0;
  let inSet = false;
  for (let i = 0; i < text.length; i++) {
    if (text[i] === '(' || text[i] === ')') inSet = text[i] === '(';
    if (text[i] === ',' && !inSet) {
      terms.push(text.slice(start, i));
      start = i + 1;
    }
  }
  return [...terms, text.slice(start)];
}

function parseTerm(term: string): Requirement {
  if (term.startsWith('!')) return { key: term.slice(1).trim(), operator: 'DoesNotExist' };
  const [, key, sign, value = '', word, set] = TERM.exec(term) ?? [];
  if (key === undefined) throw new RangeError(`${JSON.stringify(term)} is not a selector term`);
  const operator = OPERATORS.get(sign ?? word ?? '');
  if (operator === undefined) return { key, operator: 'Exists' };
  return { key, operator, values: set?.split(',').map((item) => item.trim()) ?? [value] };
}

function formatTerm({ key, operator, values = [] }: Requirement): string {
  const set = values.toSorted().join(',');
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (operator === 'Gt' || operator === 'Lt') return `${key}${operator === 'Gt' ? '>' : '<'}${set}`;
  return `${key} ${operator.toLowerCase()} (${set})`;
}

function checked(requirement: Requirement): Requirement {
  const { key, operator, values = [] } = requirement;
  const slash = key.indexOf('/');
  const domainIsValid = slash < 0 || (slash <= 253 && DOMAIN.test(key.slice(0, slash)));
  if (!domainIsValid || !NAME.test(key.slice(slash + 1))) {
    throw new RangeError(`${JSON.stringify(key)} is not a label key`);
  }
  const invalid = values.find((value) => value !== '' && !NAME.test(value));
  if (invalid !== undefined)
    throw new RangeError(`${JSON.stringify(invalid)} is not a label value`);
  if (!takes(operator, values)) {
    throw new RangeError(`${key}: the operator ${operator} cannot take ${JSON.stringify(values)}`);
  }
  return requirement;
}

function takes(operator: string, values: readonly string[]): boolean {
  if (operator === 'In' || operator === 'NotIn') return values.length > 0;
  if (operator === 'Gt' || operator === 'Lt') return parseInt64(values.join(',')) !== undefined;
  return (operator === 'Exists' || operator === 'DoesNotExist') && values.length === 0;
}
