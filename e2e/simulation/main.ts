// The entry point of the simulation's bundle. It prints one line of JSON for each seed.
import './globals.js';
import type { Job, Report } from './seeds.js';
import { Run } from './run.js';
import { scenarioFor } from './scenarios.js';

const { seed: first, runs, scenario: only, trace } = JSON.parse(process.argv[2]!) as Job;
// Taking the stacks of expected errors is a large part of a seed's cost.
if (!trace) Error.stackTraceLimit = 0;
for (let seed = first; seed < first + runs; seed++) {
  const scenario = only ?? scenarioFor(seed);
  const lines: string[] = [];
  const result = await new Run(
    seed,
    scenario,
    trace ? (line) => lines.push(line) : undefined,
  ).finish();
  console.log(JSON.stringify({ seed, scenario, lines, ...result } satisfies Report));
}
