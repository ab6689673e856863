import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { mutating, type Mutant } from '../chaos/mutants.js';
import type { Result } from './run.js';
import type { ScenarioName } from './scenarios.js';

export interface Job {
  readonly seed: number;
  readonly runs: number;
  /** Default: each in turn. */
  readonly scenario?: ScenarioName;
  readonly trace?: boolean;
}

export interface Report extends Result {
  readonly seed: number;
  readonly scenario: ScenarioName;
  /** Empty unless it was traced. */
  readonly lines: readonly string[];
}

/** The sum of many reports. */
export class Totals {
  readonly counts: Record<string, number> = {};
  seeds = 0;
  breaches = 0;
  latePods = 0;

  add({ breach, latePods, counts }: Report): void {
    this.seeds++;
    this.latePods += latePods;
    if (breach) this.breaches++;
    for (const [name, count] of Object.entries(counts)) {
      this.counts[name] = (this.counts[name] ?? 0) + count;
    }
  }

  toString(): string {
    return Object.entries({ breaches: this.breaches, 'late pods': this.latePods, ...this.counts })
      .map(([name, count]) => `${count} ${name}`)
      .join(', ');
  }
}

/** Runs seeds in a process of their own, since they take over its globals. Leaving the loop ends it. */
export async function* runSeeds(job: Job, mutant?: Mutant): AsyncGenerator<Report> {
  const directory = await mkdtemp(join(tmpdir(), 'kcm-simulation-'));
  try {
    const file = join(directory, 'main.mjs');
    await bundle(file, mutant);
    const child = spawn(process.execPath, [file, JSON.stringify(job)], {
      stdio: ['ignore', 'pipe', 'inherit'],
      // A CronJob without a time zone goes by the machine's.
      env: { TZ: 'UTC' },
    });
    const closed = once(child, 'close');
    try {
      for await (const line of createInterface({ input: child.stdout })) yield JSON.parse(line);
      const [status, signal] = await closed;
      if (status !== 0) throw new Error(`the simulation ended with ${status ?? signal}`);
    } finally {
      child.kill();
    }
  } finally {
    await rm(directory, { recursive: true });
  }
}

/** Resolves to the first seed that breaks a promise which the mutant's safeguard keeps. */
export async function catchMutant(mutant: Mutant, seed: number, runs: number) {
  for await (const report of runSeeds({ seed, runs, scenario: scenarioOf(mutant) }, mutant)) {
    if (report.breach && mutant.breaks.includes(report.breach.promise)) return report;
  }
}

/** The chaos run adds a burst of pods and the nodes' controllers to any area. Here each has its scenario. */
function scenarioOf({ breaks: [promise], areas: [area] }: Mutant): ScenarioName {
  if (promise === 'twice') return 'deployments';
  return promise === 'eviction' ? 'nodes' : (area as ScenarioName);
}

/** In one file even `import()` takes no real time, and so cannot upset a replay. */
export async function bundle(outfile: string, mutant?: Mutant): Promise<void> {
  await build({
    entryPoints: [fileURLToPath(new URL('main.ts', import.meta.url))],
    outfile,
    plugins: mutant ? [mutating(mutant)] : [],
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    conditions: ['@kcm/source'],
    // It is large, and no seed loads it.
    external: ['@kubernetes/client-node'],
    // CommonJS dependencies load Node's own modules with `require`.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    logLevel: 'warning',
  });
}
