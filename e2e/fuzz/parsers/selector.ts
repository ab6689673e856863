import assert from 'node:assert/strict';
import { formatSelector, matchesSelector, parseSelector } from '@kcm/core';
import fc from 'fast-check';
import { mutated } from '../mutation.js';
import { bothAccept, outcomeOf, REFUSED, saying, target } from '../target.js';

type Test = (labels: Map<string, string>) => boolean;

const isName = (word: string): boolean =>
  word.length <= 63 && /^[\w.-]+$/.test(word) && !/^[_.-]|[_.-]$/.test(word);
const isInteger = (word = ''): boolean => /^\d+$/.test(word) && BigInt(word) < 2n ** 63n;

function isKey(word = ''): boolean {
  const [name, domain = 'none', extra] = word.split('/').reverse();
  const isLabel = (part: string): boolean => /^[a-z\d-]+$/.test(part) && !/^-|-$/.test(part);
  return (
    extra === undefined && isName(name) && domain.length <= 253 && domain.split('.').every(isLabel)
  );
}

/** A second parser, which reads token by token. */
function testsIn(text: string): Test[] | typeof REFUSED {
  const tokens = (text.match(/[!=]=|[!=<>(),]|[^\s!=<>(),]+/g) ?? []).reverse();
  const take = (token: string): boolean => tokens.at(-1) === token && !!tokens.pop();
  const value = (): string => (isName(tokens.at(-1) ?? '') ? (tokens.pop() ?? '') : '');
  function term(): Test | undefined {
    const isNegated = take('!');
    const key = tokens.pop() ?? '';
    if (!isKey(key)) return undefined;
    const operator = ['=', '==', '!=', '<', '>', 'in', 'notin'].find(
      (one) => !isNegated && take(one),
    );
    if (!operator) return (labels) => labels.has(key) !== isNegated;
    const isSet = operator.endsWith('in');
    if (isSet && !take('(')) return undefined;
    const values = [value()];
    while (isSet && take(',')) values.push(value());
    if (isSet && !take(')')) return undefined;
    if (!'<>'.includes(operator)) {
      return (labels) => values.includes(labels.get(key)) !== ['!=', 'notin'].includes(operator);
    }
    if (!isInteger(values[0])) return undefined;
    const sign = operator === '>' ? 1n : -1n;
    return (labels) =>
      isInteger(labels.get(key)) && (BigInt(labels.get(key)) - BigInt(values[0])) * sign > 0n;
  }
  if (tokens.length === 0) return [];
  const tests = [term()];
  while (take(',')) tests.push(term());
  return tokens.length === 0 && tests.every(Boolean) ? tests : REFUSED;
}

const key = fc.constantFrom('a', 'b', 'in', 'constructor', 'example.com/a');
const value = fc.constantFrom('', 'x', 'y.z', '1', '20');
const joined = (...parts) => fc.tuple(...parts).map((all) => all.join(''));
const term = fc.oneof(
  joined(fc.constantFrom('', '!', '! '), key),
  joined(key, fc.constantFrom('=', '==', '!=', ' = '), value),
  joined(key, fc.constantFrom('>', ' < '), fc.nat(30)),
  joined(
    key,
    fc.constantFrom(' in (', ' notin('),
    fc.array(value, { maxLength: 3 }),
    fc.constant(')'),
  ),
);
const valid = fc.array(term, { minLength: 1, maxLength: 3 }).map(String);
const inputs = fc.record({
  text: mutated(valid, [...'!=<>(),/.-_ a', ' in ', 'notin']),
  labelSets: fc.array(fc.array(fc.tuple(key, value), { maxLength: 6 }), {
    minLength: 4,
    maxLength: 4,
  }),
});

export const selector = target(inputs, ({ text, labelSets }) => {
  const isOwn = saying(/is not a (selector term|label key|label value)$|cannot take/);
  const [parsed, tests] = [outcomeOf(() => parseSelector(text), isOwn), testsIn(text)];
  if (!bothAccept(parsed, tests)) return;
  const again = parseSelector(formatSelector(parsed));
  for (const labels of labelSets) {
    const expected = tests.every((test) => test(new Map(labels)));
    assert.equal(matchesSelector(parsed, Object.fromEntries(labels)), expected);
    assert.equal(matchesSelector(again, Object.fromEntries(labels)), expected);
  }
});
