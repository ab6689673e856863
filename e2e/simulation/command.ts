// `npm run simulate`: runs seeds, and fails if one breaks a promise or if a mutant goes uncaught.
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { messageOf } from '@kcm/core';
import { MUTANTS } from '../chaos/mutants.js';
import { SCENARIOS, type ScenarioName } from './scenarios.js';
import { catchMutant, runSeeds, Totals, type Job } from './seeds.js';

const PROGRESS_EVERY = 500;

function readArguments(): Job & { mutants?: boolean } {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
  const { values } = parseArgs({
    options: { seed: text, runs: text, scenario: text, trace: flag, mutants: flag },
  });
  const { seed = `${randomInt(1e6)}`, scenario, trace, mutants } = values;
  const { runs = trace ? '1' : mutants ? '500' : '100' } = values;
  if (!/^\d{1,9}$/.test(seed)) throw new Error(`--seed must be from 0 to 999999999, not "${seed}"`);
  if (!/^[1-9]\d{0,8}$/.test(runs))
    throw new Error(`--runs must be from 1 to 999999999, not "${runs}"`);
  if (scenario !== undefined && !Object.hasOwn(SCENARIOS, scenario)) {
    const known = Object.keys(SCENARIOS).join(', ');
    throw new Error(`--scenario has no "${scenario}". Choose from: ${known}`);
  }
  return {
    seed: Number(seed),
    runs: Number(runs),
    scenario: scenario as ScenarioName,
    trace,
    mutants,
  };
}

/** Resolves to whether every promise was kept. */
async function simulate(job: Job): Promise<boolean> {
  const totals = new Totals();
  for await (const report of runSeeds(job)) {
    const { seed, scenario, breach, lines } = report;
    for (const line of lines) console.log(line);
    if (breach) {
      console.log(`Seed ${seed} breaks a promise (${breach.promise}): ${breach.detail}`);
      console.log(`  npm run simulate -- --seed ${seed} --scenario ${scenario} --trace`);
    }
    totals.add(report);
    if (totals.seeds % PROGRESS_EVERY === 0 || totals.seeds === job.runs) {
      console.log(`Seeds ${job.seed} to ${seed}: ${totals}.`);
    }
  }
  return totals.breaches === 0;
}

/** Resolves to whether every mutant was caught. */
async function catchMutants({ seed, runs }: Job): Promise<boolean> {
  let missed = 0;
  for (const mutant of MUTANTS) {
    const caught = await catchMutant(mutant, seed, runs);
    const outcome = caught
      ? `caught by seed ${caught.seed} of ${caught.scenario}. ${caught.breach?.detail}`
      : `NOT CAUGHT by seeds ${seed} to ${seed + runs - 1}`;
    console.log(`Without ${mutant.without}: ${outcome}.`);
    if (!caught) missed++;
  }
  return missed === 0;
}

try {
  const { mutants, ...job } = readArguments();
  if (!(await (mutants ? catchMutants : simulate)(job))) process.exitCode = 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 2;
}
