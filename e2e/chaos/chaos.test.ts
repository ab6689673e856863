import { expect, it } from '@jest/globals';
import { runChaos } from './run.js';
import { SLOWDOWN } from './settings.js';

it(
  'keeps its promises through one round of faults, and converges',
  async () => {
    const { breaches, report, counts, milestones } = await runChaos({ seed: 1 });
    if (breaches.length > 0) throw new Error(report);
    expect(counts.writes).toBeGreaterThan(500);
    expect(counts.underGo).toBeGreaterThan(0);
    expect(Object.keys(milestones).filter((name) => milestones[name] === 0)).toEqual([]);
  },
  400_000 * SLOWDOWN,
);
