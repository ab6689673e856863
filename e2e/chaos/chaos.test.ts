import { expect, it } from '@jest/globals';
import { runChaos } from './run.js';

it('keeps its promises through one round of faults, and converges', async () => {
  const { breaches, report, counts } = await runChaos({ seed: 1 });
  if (breaches.length > 0) throw new Error(report);
  expect(counts.writes).toBeGreaterThan(500);
}, 400_000);
