import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster, Fault, Match, ProxiedRequest } from '@kcm/envtest';
import type { Kubelets } from '../kubelets.js';
import type { Observer } from '../observer.js';
import type { Random } from '../random.js';
import type { Replica } from '../replica.js';
import type { Timeline } from '../timeline.js';
import type { Workload } from '../workload.js';

/** What a fault can reach. */
export interface Scene {
  readonly cluster: Cluster;
  /** The two copies of our program. */
  readonly replicas: readonly Replica[];
  /** Go's manager, which runs only when a fault starts it. */
  readonly go: Replica;
  readonly kubelets: Kubelets;
  readonly workload: Workload;
  readonly observer: Observer;
  readonly timeline: Timeline;
  readonly random: Random;
  /** Aborts when there has been enough. Each fault then undoes itself without waiting. */
  readonly signal: AbortSignal;
}

export type Strike = (scene: Scene) => Promise<void>;

export const isWrite = ({ verb, resource }: ProxiedRequest) =>
  !['get', 'list', 'watch'].includes(verb) && resource !== 'leases';
export const isWatch = ({ verb }: ProxiedRequest) => verb === 'watch';

/** Strikes the replicas until the result is called. Go's is only delayed, since an error at its start is fatal. */
export function inject(
  { replicas, go, timeline }: Scene,
  what: string,
  match: Match,
  fault: Fault,
) {
  timeline.note('fault', what);
  const struck = fault.type === 'hold' ? [...replicas, go] : replicas;
  const undos = struck.map(({ proxy }) => proxy.inject(match, fault));
  return () => {
    for (const undo of undos) undo();
    timeline.note('fault', `ends after ${undos.map(({ hits }) => hits).join('+')} hits: ${what}`);
  };
}

/** Waits for a condition, but for no longer than `mostMs` or the run. */
export async function until({ signal }: Scene, holds: () => boolean, mostMs: number) {
  const endsAtMs = performance.now() + mostMs;
  while (!signal.aborted && performance.now() < endsAtMs && !holds()) await sleep(50);
}

export function wait(scene: Scene, forMs: number): Promise<void> {
  return until(scene, () => false, forMs);
}
