import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, type Cluster } from '@kcm/envtest';
import { PROGRAM } from '../harness/manager-process.js';
import { workLeft } from './convergence.js';
import { AIMED_FAULTS, NETWORK_FAULTS, type Scene, type Strike } from './faults.js';
import { Observer } from './observer.js';
import type { Breach } from './promises.js';
import { Random } from './random.js';
import { Replica } from './replica.js';
import { populate, startStage } from './stage.js';
import type { Timeline } from './timeline.js';

const STEP_PAUSE_MS = 400;
const FAULT_PAUSE_MS = 500;
/** A key that kept failing may wait a minute for its next try. */
const CONVERGENCE_MS = 100_000;
const LINES_SHOWN = 80;

export interface ChaosOptions {
  /** It fixes the order of steps and of faults. How they interleave is up to the machine. */
  readonly seed: number;
  /** How long faults go on. Default: until each of the aimed ones has struck once. */
  readonly durationMs?: number;
  /** Default: the built program. */
  readonly program?: string;
}

export interface ChaosResult {
  readonly breaches: readonly Breach[];
  /** For people. After a breach it has the seed and the timeline. */
  readonly report: string;
  readonly timeline: Timeline;
  readonly counts: { steps: number; faults: number; writes: number };
}

/** Runs two replicas under a workload and faults, up to the first breach of a promise. */
export async function runChaos(options: ChaosOptions): Promise<ChaosResult> {
  const { seed, program = PROGRAM } = options;
  const cluster = await startStage();
  try {
    const { workload, timeline } = await populate(cluster, seed);
    const observer = new Observer(cluster.etcdUrl, workload.deleted, timeline, cluster.stopped);
    const replicas = await startReplicas(cluster, timeline, program);
    const parts = { cluster, replicas, workload, timeline, world: observer.promises.world };
    const play = async () => {
      await converge(observer, replicas);
      const counts = await torment(parts, options, () => hasFailed(observer, replicas));
      timeline.note('fault', 'none from here on');
      return { ...counts, convergenceMs: await converge(observer, replicas) };
    };
    const { steps, faults, convergenceMs } = (await Promise.race([play(), observer.watching]))!;
    const { breaches, writes } = observer;
    const summary = `Seed ${seed}: ${steps} steps, ${faults} faults, ${writes} writes judged`;
    const report =
      breaches.length > 0
        ? `${summary}.\n${await failureReport(seed, breaches, timeline)}`
        : `${summary}, no breach, converged in ${(convergenceMs / 1000).toFixed(1)} s.`;
    return { breaches, report, timeline, counts: { steps, faults, writes } };
  } finally {
    await cluster.stop();
  }
}

async function startReplicas(cluster: Cluster, timeline: Timeline, program: string) {
  const context = { cluster, timeline, program };
  const replicas = [
    new Replica('manager-a', await cluster.proxy(), context),
    new Replica('manager-b', await cluster.proxy(), context),
  ];
  for (const replica of replicas) replica.start();
  return replicas;
}

async function torment(
  parts: Omit<Scene, 'random' | 'signal'>,
  { seed, durationMs }: ChaosOptions,
  mustStop: () => boolean,
) {
  const enough = new AbortController();
  const { signal } = enough;
  const endsAtMs = performance.now() + (durationMs ?? Infinity);
  const timer = setInterval(() => {
    if (mustStop() || performance.now() >= endsAtMs) enough.abort();
  }, 100);
  const strike = async (stream: string, deck: readonly Strike[], most = Infinity) => {
    const random = new Random(seed, stream);
    const dealt = random.deal(deck);
    let struck = 0;
    for (; struck < most && !signal.aborted; struck++) {
      await dealt.next().value({ ...parts, random, signal });
      await sleep(FAULT_PAUSE_MS);
    }
    return struck;
  };
  const stop = () => {
    enough.abort();
    clearInterval(timer);
  };
  const [steps, network, aimed] = await Promise.all([
    parts.workload.churn(STEP_PAUSE_MS, signal),
    strike('network', NETWORK_FAULTS),
    strike('aimed', AIMED_FAULTS, durationMs ? Infinity : AIMED_FAULTS.length).finally(stop),
  ]);
  return { steps, faults: network + aimed };
}

function hasFailed({ breaches }: Observer, replicas: readonly Replica[]): boolean {
  return breaches.length > 0 || replicas.some(({ crash }) => crash);
}

/** Resolves to how long it took. A crash, or work that stays undone, is added to the breaches. */
async function converge(observer: Observer, replicas: readonly Replica[]): Promise<number> {
  const startedAtMs = performance.now();
  const left = () => workLeft(observer.promises.world);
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
