import { expect, it } from '@jest/globals';
import { toleratesTaint, untoleratedTaint } from './taints.js';

const taint = { key: 'k', value: 'v', effect: 'NoSchedule' };

it.each([
  [{ operator: 'Exists' }, true],
  [{ operator: 'Exists', effect: 'NoExecute' }, false],
  [{ operator: 'Exists', key: 'other' }, false],
  [{ key: 'k', value: 'v' }, true],
  [{ key: 'k', operator: 'Equal' }, false],
  [{ key: 'k', value: 'v', operator: 'Near' }, false],
])('%j tolerates k=v:NoSchedule: %s', (toleration, tolerates) => {
  expect(toleratesTaint(toleration, taint)).toBe(tolerates);
});

it('finds a taint that is not tolerated, among the effects that count', () => {
  const taints = [
    { key: 'p', effect: 'PreferNoSchedule' },
    { key: 'e', effect: 'NoExecute' },
    taint,
  ];
  expect(untoleratedTaint(taints, [{ key: 'e', value: '' }])).toBe(taint);
  expect(untoleratedTaint(taints, [{ key: 'e' }], ['NoExecute'])).toBeUndefined();
});
