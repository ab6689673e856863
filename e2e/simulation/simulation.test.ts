import { expect, test } from '@jest/globals';
import { MUTANTS } from '../chaos/mutants.js';
import { SCENARIOS } from './scenarios.js';
import { catchMutant, runSeeds, Totals, type Report } from './seeds.js';

const EACH_SCENARIO = Object.keys(SCENARIOS).length;

async function reportsOf(job) {
  const reports: Report[] = [];
  for await (const report of runSeeds(job)) reports.push(report);
  return reports;
}

const reports = await reportsOf({ seed: 0, runs: 4 * EACH_SCENARIO });

test('four seeds of each scenario keep every promise, and do what each is about', () => {
  const totals = new Totals();
  for (const report of reports) totals.add(report);
  expect(reports.filter(({ breach }) => breach)).toEqual([]);
  expect(totals.seeds).toBe(4 * EACH_SCENARIO);
  expect(Object.entries(totals.counts).filter(([, count]) => count === 0)).toEqual([]);
});

test('a seed replays to the letter, whatever ran before it and whether or not it is traced', async () => {
  const first = await reportsOf({ seed: 0, runs: EACH_SCENARIO + 1, trace: true });
  const again = await reportsOf({ seed: 1, runs: EACH_SCENARIO, trace: true });
  expect(again).toEqual(first.slice(1));
  expect(first.map((report) => ({ ...report, lines: [] }))).toEqual(reports.slice(0, first.length));
  // These two share a scenario.
  expect(first[0].lines).not.toEqual(first[EACH_SCENARIO].lines);
});

// `npm run simulate -- --mutants` tries them all.
test.each(MUTANTS.slice(0, 3))('it catches the program without $without', async (mutant) => {
  expect(await catchMutant(mutant, 0, 500)).toBeDefined();
});
