import { expect, it } from '@jest/globals';
import { reasonToKeep } from './binding.js';

const spec = { claimRef: { namespace: 'shop', name: 'data' } };

it('keeps a bound volume, and names its claim', () => {
  expect(reasonToKeep({ spec, status: { phase: 'Bound' } })).toContain('the claim shop/data');
  expect(reasonToKeep({ status: { phase: 'Bound' } })).toContain('a claim');
});

it.each(['Pending', 'Available', 'Released', 'Failed'])('lets a %s volume go', (phase) => {
  expect(reasonToKeep({ spec, status: { phase } })).toBeUndefined();
});
