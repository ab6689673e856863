import { expect, it } from '@jest/globals';
import { Decisions } from './decisions.js';

it('forgets the decisions about objects that are gone, and keeps the others', () => {
  const decisions = new Decisions((key) => key !== 'stays');
  const keys = ['stays', ...Array.from({ length: 1000 }, (_, index) => `goes-${index}`)];
  for (const key of keys) decisions.set(key, { notes: [key], writes: [], writeCount: 0 });
  expect(decisions.get('stays').notes).toEqual(['stays']);
  expect(keys.filter((key) => decisions.get(key)).length).toBeLessThan(70);
});
