import { childOf } from '@kcm/core';
import { eventually, type Cluster } from '@kcm/envtest';
import { PROGRAM } from '../harness/manager-process.js';
import { workLeft } from './convergence.js';
import {
  BESIDE_ROUND,
  FAULT_NAMES,
  strikeAtRandom,
  strikeOneRound,
  strikesProcesses,
  type FaultName,
} from './faults.js';
import type { Scene } from './faults/scene.js';
import { Kubelets } from './kubelets.js';
import type { Milestones } from './milestones.js';
import { Observer } from './observer.js';
import type { Breach } from './promises.js';
import { Replica } from './replica.js';
import { SLOWDOWN } from './settings.js';
import { LONG_LEASE, populate, SHORT_LEASE, startStage } from './stage.js';
import type { Timeline } from './timeline.js';
import type { Area } from './workload.js';

const STEP_PAUSE_MS = 400 * SLOWDOWN;
/** A key that kept failing may wait a minute for its next try. */
const CONVERGENCE_MS = 100_000 * SLOWDOWN;
const LINES_SHOWN = 80;

export interface ChaosOptions {
  /** It fixes the order of steps and of faults. How they interleave is up to the machine. */
  readonly seed: number;
  /** How long faults go on. Default: for one round, in which each process fault strikes once. */
  readonly durationMs?: number;
  /** Default: the built program. */
  readonly program?: string;
  /** The parts of the workload to run. Default: all. */
  readonly areas?: readonly Area[];
  /** The faults to strike with for `durationMs`. Default: all. */
  readonly faults?: readonly FaultName[];
}

export interface ChaosResult {
  readonly breaches: readonly Breach[];
  /** For people. After a breach it has the seed and the timeline. */
  readonly report: string;
  readonly timeline: Timeline;
  readonly counts: { steps: number; faults: number; writes: number; underGo: number };
  readonly milestones: Milestones['counts'];
}

/** Runs the replicas under a workload and faults, up to the first breach of a promise. */
export async function runChaos(options: ChaosOptions): Promise<ChaosResult> {
  const { seed } = options;
  const cluster = await startStage();
  try {
    const parts = await setScene(cluster, options);
    const { observer, replicas, timeline } = parts;
    const play = async () => {
      await eventually(() => replicas.some(({ electedAtMs, crash }) => electedAtMs || crash));
      await converge(observer, replicas);
      const counts = await torment(parts, options);
      timeline.note('fault', 'none from here on');
      return { ...counts, convergenceMs: await converge(observer, replicas) };
    };
    const { steps, faults, convergenceMs } = await Promise.race([play(), observer.failure]);
    const { breaches, milestones } = observer;
    const { writes, underGo, breachesByGo } = observer.counts;
    const report = [
      `Seed ${seed}: ${steps} steps, ${faults} faults, ${writes} writes judged.`,
      `Go's manager led for ${underGo} of them, and broke a promise with ${breachesByGo}.`,
      `Under ours: ${milestones.toString()}.`,
      breaches.length > 0
        ? await failureReport(seed, breaches, timeline)
        : `No breach. It converged in ${(convergenceMs / 1000).toFixed(1)} s.`,
    ].join('\n');
    const counts = { steps, faults, writes, underGo };
    return { breaches, report, timeline, counts, milestones: milestones.counts };
  } finally {
    await cluster.stop();
  }
}

type Parts = Omit<Scene, 'random' | 'signal'>;

async function setScene(cluster: Cluster, options: ChaosOptions): Promise<Parts> {
  const { seed, areas, faults = FAULT_NAMES, program = PROGRAM } = options;
  const { workload, timeline } = await populate(cluster, seed, areas);
  const needsStandby = strikesProcesses(faults);
  const context = { cluster, timeline, lease: needsStandby ? SHORT_LEASE : LONG_LEASE };
  const replicas: Replica[] = [];
  for (const name of needsStandby ? ['manager-a', 'manager-b'] : ['manager-a']) {
    replicas.push(new Replica(name, await cluster.proxy(), { ...context, program }));
  }
  const go = new Replica('go', await cluster.proxy(), context);
  const observer = new Observer(cluster.etcdUrl, {
    deletedByUsers: workload.deleted,
    timeline,
    signal: cluster.stopped,
    haveWeWritten: (name, sinceMs) => replicas.some((one) => one.hasWritten(name, sinceMs)),
  });
  await observer.catchUp();
  const kubelets = new Kubelets(cluster.nodes, () => observer.world);
  void kubelets.run(cluster.stopped);
  for (const replica of replicas) replica.start();
  return { cluster, replicas, go, kubelets, workload, observer, timeline };
}

async function torment(parts: Parts, { seed, durationMs, faults = FAULT_NAMES }: ChaosOptions) {
  const enough = childOf(parts.cluster.stopped);
  const { signal } = enough;
  const scene = { ...parts, signal };
  const endsAtMs = performance.now() + (durationMs ?? Infinity);
  const check = () => {
    if (hasFailed(parts.observer, parts.replicas) || performance.now() >= endsAtMs) enough.abort();
  };
  check();
  const timer = setInterval(check, 100);
  const [steps, atRandom, inRound] = await Promise.all([
    parts.workload.churn(STEP_PAUSE_MS, signal),
    strikeAtRandom(scene, seed, durationMs ? faults : BESIDE_ROUND),
    durationMs ? 0 : strikeOneRound(scene, seed).finally(() => enough.abort()),
  ]).finally(() => clearInterval(timer));
  return { steps, faults: atRandom + inRound };
}

function hasFailed({ breaches }: Observer, replicas: readonly Replica[]): boolean {
  return breaches.length > 0 || replicas.some(({ crash }) => crash);
}

/** Resolves to how long it took. A crash, or work that stays undone, is added to the breaches. */
async function converge(observer: Observer, replicas: readonly Replica[]): Promise<number> {
  const startedAtMs = performance.now();
  const left = () => workLeft(observer.world);
  if (observer.breaches.length > 0) return 0;
  await observer.catchUp();
  const undone = await eventually(() => hasFailed(observer, replicas) || left().length === 0, {
    timeoutMs: CONVERGENCE_MS,
  }).then(() => [], left);
  const details = [...undone, ...replicas.flatMap(({ crash }) => crash ?? [])];
  observer.breaches.push(...details.map((detail) => ({ promise: 'convergence', detail }) as const));
  return performance.now() - startedAtMs;
}

async function failureReport(seed: number, breaches: readonly Breach[], timeline: Timeline) {
  const { lines } = timeline;
  const end = lines.findIndex((line) => line.includes(' BREACH ')) + 1 || lines.length;
  return [
    ...lines.slice(Math.max(0, end - LINES_SHOWN), end),
    ...breaches.map(({ promise, detail }) => `Broken (${promise}): ${detail}`),
    `The whole timeline is in ${await timeline.save()}. Run it again with: npm run chaos -- --seed ${seed}`,
  ].join('\n');
}
