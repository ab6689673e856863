import { expect, it } from '@jest/globals';
import { matchesSelector, parseSelector } from '@kcm/core';
import fc from 'fast-check';
import { overlapMessage, Selectors } from './overlap.js';

it('finds exactly the autoscalers that a scan of the namespace would', () => {
  const key = fc.constantFrom('ns/a', 'ns/b', 'ns/c', 'ns/d', 'other/a');
  const selector = fc.constantFrom(
    'x=1',
    'x=2',
    'x=1,y=1',
    'y in (1,2)',
    '!x',
    'constructor',
    undefined,
  );
  const labels = fc.dictionary(fc.constantFrom('x', 'y'), fc.constantFrom('1', '2'));
  const property = fc.property(
    fc.array(fc.tuple(key, selector)),
    fc.array(labels, { maxLength: 2 }),
    (edits, pods) => {
      const selectors = new Selectors();
      for (const [key, text] of edits) {
        if (text) selectors.set(key, parseSelector(text));
        else selectors.delete(key);
      }
      const expected = [...new Map(edits)]
        .filter(
          ([key, text]) =>
            key.startsWith('ns/') &&
            text &&
            pods.some((one) => matchesSelector(parseSelector(text), one)),
        )
        .map(([key]) => key);
      expect(selectors.selecting('ns', pods)).toEqual(expected.sort());
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it('keeps a stored message that names the same autoscalers in another order', () => {
  const stored = 'pods by selector x=1 are controlled by multiple HPAs: [ns/b ns/a]';
  expect(overlapMessage('x=1', ['ns/a', 'ns/b'], stored)).toBe(stored);
  expect(overlapMessage('x=1', ['ns/a', 'ns/c'], stored)).toMatch(/\[ns\/a ns\/c\]$/);
  expect(overlapMessage('x=2', ['ns/a', 'ns/b'], stored)).toMatch(/x=2 .* \[ns\/a ns\/b\]$/);
});
