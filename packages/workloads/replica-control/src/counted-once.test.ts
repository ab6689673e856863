import { expect, it } from '@jest/globals';
import { countedOnce } from './counted-once.js';

it('counts a pod once that is both claimed and the result of a create', () => {
  const pod = (uid) => ({ metadata: { uid } });
  const [claimed, created] = [
    [pod('late'), pod('old')],
    [pod('late'), pod('new')],
  ];
  expect(countedOnce([...claimed, ...created])).toEqual(['late', 'old', 'new'].map(pod));
});
