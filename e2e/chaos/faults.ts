import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster, Fault, Match, ProxiedRequest } from '@kcm/envtest';
import type { Random } from './random.js';
import type { Replica } from './replica.js';
import type { Timeline } from './timeline.js';
import { BURST, type Workload } from './workload.js';
import { isLive, type World } from './world.js';

/** How long a fault waits for the moment that it is aimed at, before it goes ahead without. */
const AIM_MS = 5000;
const TAKE_OVER_MS = 30_000;
const WATCHED = [
  'pods',
  'replicasets',
  'deployments',
  'endpointslices',
  'volumeattachments',
  'nodes',
  'services',
  'configmaps',
];

export interface Scene {
  readonly cluster: Cluster;
  readonly replicas: readonly Replica[];
  readonly workload: Workload;
  readonly world: World;
  readonly timeline: Timeline;
  readonly random: Random;
  /** Aborts when there has been enough. Each fault then undoes itself without waiting. */
  readonly signal: AbortSignal;
}

export type Strike = (scene: Scene) => Promise<void>;

const isWrite = ({ verb, resource }: ProxiedRequest) =>
  !['get', 'list', 'watch'].includes(verb) && resource !== 'leases';
const isNotLease = ({ resource }: ProxiedRequest) => resource !== 'leases';
const never = () => false;
const isWatch = ({ verb }: ProxiedRequest) => verb === 'watch';

/** Faults of the network and the apiserver's answers. Both replicas suffer them. */
export const NETWORK_FAULTS: readonly Strike[] = [
  ...[401, 403, 429, 500, 503].map((code) =>
    some('requests', isNotLease, { type: 'refuse', code }),
  ),
  some('writes', isWrite, { type: 'timeout' }),
  some('writes', isWrite, { type: 'cut' }),
  some('writes', isWrite, { type: 'hold', forMs: 700 }),
  some('writes', isWrite, { type: 'stall', forMs: 700 }),
  some('requests', isNotLease, { type: 'truncate' }),
  some('requests', isNotLease, { type: 'split', bytes: 61 }),
  some('watches', isWatch, { type: 'cut' }),
  some('watches', isWatch, { type: 'expire' }),
  some('requests', () => true, { type: 'goaway', times: 3 }),
  some('requests', () => true, { type: 'silence', times: 1 }),
  (scene) => lag(scene, scene.random.pick(WATCHED)),
  (scene) => lag(scene, scene.random.pick(WATCHED)),
];

/** Faults of the processes, and those that are timed to meet a step of the workload. */
export const AIMED_FAULTS: readonly Strike[] = [
  (scene) => lag(scene, 'secrets', () => scene.workload.addFamily()),
  async (scene) => {
    await emptyBurst(scene);
    await lag(scene, 'pods', () => scene.workload.burst(5));
  },
  (scene) => restartLeader(scene, 'SIGKILL'),
  (scene) => restartLeader(scene, 'SIGTERM'),
  freezeLeader,
  async ({ cluster, timeline, random }) => {
    timeline.note('fault', 'restart the apiserver');
    await cluster.restartApiserver({ downForMs: random.between(0, 2000) });
    timeline.note('fault', 'the apiserver is back');
  },
];

/** Strikes every other request that matches, for a second or two. */
function some(what: string, matches: (request: ProxiedRequest) => boolean, fault: Fault): Strike {
  return async (scene) => {
    let seen = 0;
    const everyOther = (request: ProxiedRequest) => matches(request) && seen++ % 2 === 0;
    const undo = inject(scene, `${what}: ${JSON.stringify(fault)}`, everyOther, fault);
    await until(scene, never, scene.random.between(1000, 2000));
    undo();
  };
}

async function lag(scene: Scene, resource: string, step?: () => Promise<void>): Promise<void> {
  const match = { verb: ['watch', 'list'], resource };
  const undo = inject(scene, `the cache of ${resource} lags`, match, { type: 'hold' });
  if (step) await scene.workload.attempt(step);
  await until(scene, never, 3000);
  undo();
}

async function restartLeader(scene: Scene, signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
  const leader = leaderOf(scene);
  const letGo = await catchInBurst(scene, leader);
  scene.timeline.note('fault', `${signal} to ${leader.name}`);
  const stopped = leader.stop(signal);
  letGo();
  await stopped;
  const stoppedAtMs = performance.now();
  leader.start();
  await until(scene, () => leaderOf(scene).electedAtMs > stoppedAtMs, TAKE_OVER_MS);
}

/** It wakes with half a burst to finish, after the other has finished it. */
async function freezeLeader(scene: Scene): Promise<void> {
  const leader = leaderOf(scene);
  const letGo = await catchInBurst(scene, leader);
  scene.timeline.note('fault', `freeze ${leader.name}`);
  leader.signal('SIGSTOP');
  letGo();
  await until(scene, () => leaderOf(scene) !== leader, TAKE_OVER_MS);
  await until(scene, () => burstSize(scene) === 5, AIM_MS);
  // It must stop by its own clock, and not because the apiserver tells it of its successor.
  leader.proxy.inject({ resource: 'leases' }, { type: 'hold', times: 1, forMs: 1500 });
  scene.timeline.note('fault', `thaw ${leader.name}`);
  leader.signal('SIGCONT');
  await until(scene, never, 1500);
}

/** Resolves when the replica awaits the answer to the first create of a burst. */
async function catchInBurst(scene: Scene, { proxy }: Replica): Promise<() => void> {
  await emptyBurst(scene);
  const isOfBurst = ({ verb, resource, name }: ProxiedRequest) =>
    verb === 'create' && resource === 'pods' && !!name?.startsWith(BURST);
  const held = proxy.inject(isOfBurst, { type: 'hold' });
  await scene.workload.attempt(() => scene.workload.burst(5));
  await until(scene, () => held.hits > 0, AIM_MS);
  // No fence can stop a write that is frozen between the check and the socket, so let none be.
  const quieted = proxy.inject(isWrite, { type: 'hold' });
  const silenced = proxy.inject(isWatch, { type: 'hold' });
  await sleep(300);
  return () => {
    for (const undo of [held, quieted, silenced]) undo();
  };
}

async function emptyBurst(scene: Scene): Promise<void> {
  await scene.workload.attempt(() => scene.workload.burst(0));
  await until(scene, () => burstSize(scene) === 0, AIM_MS);
}

function burstSize({ world }: Scene): number {
  return world.all('Pod').filter((pod) => isLive(pod) && pod.metadata.labels?.app === BURST).length;
}

function leaderOf({ replicas }: Scene): Replica {
  return replicas.reduce((a, b) => (b.electedAtMs > a.electedAtMs ? b : a));
}

function inject({ replicas, timeline }: Scene, what: string, match: Match, fault: Fault) {
  timeline.note('fault', what);
  const undos = replicas.map(({ proxy }) => proxy.inject(match, fault));
  return () => {
    for (const undo of undos) undo();
    timeline.note('fault', `ends after ${undos.map(({ hits }) => hits).join('+')} hits: ${what}`);
  };
}

/** Waits for a condition, but for no longer than `mostMs` or the run. */
async function until({ signal }: Scene, holds: () => boolean, mostMs: number): Promise<void> {
  const endsAtMs = performance.now() + mostMs;
  while (!signal.aborted && performance.now() < endsAtMs && !holds()) await sleep(50);
}
