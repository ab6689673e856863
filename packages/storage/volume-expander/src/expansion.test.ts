import { expect, it } from '@jest/globals';
import { wantsMore } from './expansion.js';

it.each([
  ['2Gi', '1Gi', 'Bound', true],
  ['1Gi', '1G', 'Bound', true],
  ['1024Mi', '1Gi', 'Bound', false],
  ['1Gi', '2Gi', 'Bound', false],
  ['1Gi', undefined, 'Pending', false],
])(
  'knows whether a claim for %s that has %s and is %s wants more',
  (storage, has, phase, expected) => {
    const claim = {
      spec: { resources: { requests: { storage } } },
      status: { phase, capacity: { storage: has } },
    };
    expect(wantsMore(claim)).toBe(expected);
  },
);
