import { expect, it } from '@jest/globals';
import { toleranceOf } from './tolerance.js';

const autoscaler = { spec: { behavior: { scaleUp: { tolerance: '50m' }, scaleDown: {} } } };

it("takes a direction's own tolerance, and the flag's for the other", () => {
  expect(toleranceOf(autoscaler, { tolerance: 0.2, configurableTolerance: true })).toEqual({
    up: 0.05,
    down: 0.2,
  });
});

it("takes only the flag's with the gate off", () => {
  expect(toleranceOf(autoscaler, { tolerance: 0.2, configurableTolerance: false })).toEqual({
    up: 0.2,
    down: 0.2,
  });
});
