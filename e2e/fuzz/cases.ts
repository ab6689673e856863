// Runs in the worker, where it is bundled with the targets.
import { inspect } from 'node:util';
import { parentPort, workerData } from 'node:worker_threads';
import fc from 'fast-check';
import type { Target } from './target.js';

export interface Job {
  readonly seed: number;
  readonly parser: string;
  readonly firstCase: number;
  readonly cases: number;
  readonly seconds: number;
  /** One cell: the case that is running, plus one. The watchdog can read it while the worker hangs. */
  readonly progress: Int32Array;
}

export type Message =
  { readonly input: string; readonly problem?: string } | { readonly passed: number };

export async function runCases(targets: Record<string, Target>): Promise<void> {
  const { seed, parser, firstCase, cases, seconds, progress } = workerData as Job;
  const { inputs, check } = targets[parser];
  const post = (message: Message): void => parentPort?.postMessage(message);
  const endsAt = performance.now() + seconds * 1000;
  let passed = 0;
  for (; passed < cases && performance.now() < endsAt; passed++) {
    const index = firstCase + passed;
    Atomics.store(progress, 0, index + 1);
    // Each case has a seed of its own, so that it can be run alone.
    const [input] = fc.sample(inputs, {
      seed: Math.imul(seed, 0x9e3779b1) ^ Math.imul(index + 1, 0x85ebca6b),
      numRuns: 1,
    });
    const shown = (): string => inspect(input, { depth: 8, maxStringLength: 2000 });
    if (cases === 1) post({ input: shown() });
    try {
      await check(input);
    } catch (error) {
      post({ input: shown(), problem: String((error as Error).stack).slice(0, 2000) });
      return;
    }
  }
  post({ passed });
}
