import { expect, test } from '@jest/globals';
import { MUTANTS } from '../chaos/mutants.js';
import { SCENARIOS } from './scenarios.js';
import { catchMutant, runSeeds, Totals, type Report } from './seeds.js';

const EACH_SCENARIO = Object.keys(SCENARIOS).length;
/** These tests wait for nothing but the processor, which a busy machine has little of. */
const TIMEOUT_MS = 600_000;

async function reportsOf(job) {
  const reports: Report[] = [];
  for await (const report of runSeeds(job)) reports.push(report);
  return reports;
}

// Any change to a controller gives each seed another course, so a rare event may take a few more.
const [reports, totals] = [[] as Report[], new Totals()];
const unreached = () => Object.keys(totals.counts).filter((name) => totals.counts[name] === 0);
for await (const report of runSeeds({ seed: 0, runs: 20 * EACH_SCENARIO })) {
  reports.push(report);
  totals.add(report);
  if (totals.seeds >= 4 * EACH_SCENARIO && unreached().length === 0) break;
}

test('four or more seeds of each scenario keep every promise, and do what each is about', () => {
  expect(reports.filter(({ breach }) => breach)).toEqual([]);
  expect(unreached()).toEqual([]);
});

test(
  'a seed replays to the letter, whatever ran before it and whether or not it is traced',
  async () => {
    const first = await reportsOf({ seed: 0, runs: EACH_SCENARIO + 1, trace: true });
    const again = await reportsOf({ seed: 1, runs: EACH_SCENARIO, trace: true });
    expect(again).toEqual(first.slice(1));
    expect(first.map((report) => ({ ...report, lines: [] }))).toEqual(
      reports.slice(0, first.length),
    );
    // These two share a scenario.
    expect(first[0].lines).not.toEqual(first[EACH_SCENARIO].lines);
  },
  TIMEOUT_MS,
);

// `npm run simulate -- --mutants` tries them all.
test.each(MUTANTS.slice(0, 3))(
  'it catches the program without $without',
  async (mutant) => {
    expect(await catchMutant(mutant, 0, 500)).toBeDefined();
  },
  TIMEOUT_MS,
);
