import { expect, it } from '@jest/globals';
import { corrected, newConfigMap } from './config-map.js';

const right = newConfigMap('shop', 'bundle');
const described = (text) => ({
  ...right,
  metadata: { ...right.metadata, annotations: { 'kubernetes.io/description': text } },
});

it.each([
  ['another bundle', { ...right, data: { 'ca.crt': 'old' } }],
  ['a further key', { ...right, data: { ...right.data, extra: '' } }],
  ['no data', { metadata: right.metadata }],
  ['no description', described('')],
])('corrects a ConfigMap with %s, and keeps its other fields', (_, wrong) => {
  expect(corrected({ ...wrong, unknown: 1 }, 'bundle')).toEqual({ ...right, unknown: 1 });
});

it('accepts any description', () => {
  expect(corrected(described('Ours'), 'bundle')).toBeUndefined();
});

it('never replaces a bundle with nothing', () => {
  expect(corrected(right, undefined)).toBeUndefined();
});
