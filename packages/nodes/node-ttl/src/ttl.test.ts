import { expect, it } from '@jest/globals';
import { commonest, ttlSeconds } from './ttl.js';

it.each([
  [0, 0, 0],
  [100, 0, 0],
  [101, 0, 15],
  [90, 15, 15],
  [89, 15, 0],
  [501, 15, 30],
  [475, 0, 15],
  [475, 300, 30],
  [1001, 30, 60],
  [2001, 0, 300],
  [1800, 300, 300],
  [1799, 300, 60],
])('gives %d nodes that had %d s a lifetime of %d s', (nodes, present, expected) => {
  expect(ttlSeconds(nodes, present)).toBe(expected);
});

it('takes over the step that most nodes carry, whatever else they carry', () => {
  expect(commonest(['15', 'soon', 'soon', 'soon', undefined, '15', '0'])).toBe(15);
  expect(commonest([])).toBe(0);
});
