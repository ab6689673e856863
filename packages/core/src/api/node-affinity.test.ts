import { expect, it } from '@jest/globals';
import { matchesNodeAffinity, matchesNodeSelector } from './node-affinity.js';

const labels = { zone: 'a', cores: '8', huge: '9223372036854775808' };
const node = { metadata: { name: 'n', labels } };
const label = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const named = (operator, ...values) => ({
  matchFields: [{ key: 'metadata.name', operator, values }],
});

it.each([
  [[], false],
  [[{}], false],
  [[{}, label('zone', 'In', 'b', 'a')], true],
  [[label('rack', 'NotIn', 'a')], true],
  [[label('rack', 'NotIn')], false],
  [[label('zone', 'In', 'a', 'not a value')], false],
  [[label('zone', 'Exists', 'a')], false],
  [[label('constructor', 'DoesNotExist')], true],
  [[label('cores', 'Gt', '7')], true],
  [[label('cores', 'Gt', '8')], false],
  [[label('cores', 'Lt', '10')], true],
  [[label('cores', 'Gt', '1', '2')], false],
  [[label('zone', 'Lt', '1')], false],
  [[label('huge', 'Gt', '1')], false],
  [[label('zone', 'Near', 'a'), named('In', 'n')], true],
  [[named('NotIn', 'm')], true],
  [[named('In', 'n', 'm')], false],
  [[{ ...named('In', 'm'), ...label('zone', 'Exists') }], false],
])('the terms %j match: %s', (nodeSelectorTerms, matches) => {
  expect(matchesNodeSelector({ nodeSelectorTerms }, node)).toBe(matches);
});

it.each([
  [undefined, undefined, true],
  [{ zone: 'b' }, { nodeSelectorTerms: [named('In', 'n')] }, false],
  [{ zone: 'a' }, { nodeSelectorTerms: [named('In', 'm')] }, false],
  [{ zone: 'a' }, { nodeSelectorTerms: [named('In', 'n')] }, true],
])('nodeSelector %j with affinity %j matches: %s', (nodeSelector, required, matches) => {
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: required };
  expect(matchesNodeAffinity({ nodeSelector, affinity: { nodeAffinity } }, node)).toBe(matches);
});
