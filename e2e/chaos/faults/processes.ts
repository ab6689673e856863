import { setTimeout as sleep } from 'node:timers/promises';
import type { ProxiedRequest } from '@kcm/envtest';
import type { Replica } from '../replica.js';
import { SLOWDOWN } from '../settings.js';
import { BURST } from '../workload.js';
import { isLive } from '../world.js';
import { isWatch, isWrite, until, wait, type Scene } from './scene.js';

/** How long a fault waits for the moment that it is aimed at, before it goes ahead without. */
const AIM_MS = 5000 * SLOWDOWN;
const TAKE_OVER_MS = 30_000 * SLOWDOWN;

export async function restartLeader(scene: Scene, signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
  const leader = leaderOf(scene);
  const stoppedAtMs = await stopInBurst(scene, leader, signal);
  leader.start();
  await until(scene, () => leaderOf(scene).electedAtMs > stoppedAtMs, TAKE_OVER_MS);
}

/** It wakes with half a burst to finish, after the other has finished it. */
export async function freezeLeader(scene: Scene): Promise<void> {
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
  await wait(scene, 1500);
}

/** The Lease passes to Go's manager and back, each time with half a burst to finish. */
export async function passThroughGo(scene: Scene): Promise<void> {
  const { go, replicas } = scene;
  const leader = leaderOf(scene);
  go.start();
  const keptOut = replicas
    .filter((replica) => replica !== leader)
    .map(({ proxy }) =>
      proxy.inject({ verb: 'update', resource: 'leases' }, { type: 'refuse', code: 503 }),
    );
  await stopInBurst(scene, leader, 'SIGTERM');
  await until(scene, () => go.electedAtMs > 0, TAKE_OVER_MS);
  for (const undo of keptOut) undo();
  leader.start();
  await until(scene, () => burstSize(scene) === 5, TAKE_OVER_MS / 2);
  await wait(scene, scene.random.between(1000, 6000));
  const stoppedAtMs = await stopInBurst(scene, go, 'SIGKILL');
  await until(scene, () => leaderOf(scene).electedAtMs > stoppedAtMs, TAKE_OVER_MS);
}

export async function restartApiserver({ cluster, timeline, random }: Scene): Promise<void> {
  timeline.note('fault', 'restart the apiserver');
  await cluster.restartApiserver({ downForMs: random.between(0, 2000) });
  timeline.note('fault', 'the apiserver is back');
}

/** The managers keep running, with caches that hold what has now never happened. */
export async function restoreEtcd(scene: Scene): Promise<void> {
  const { cluster, observer, timeline, random } = scene;
  const revision = await observer.catchUp();
  // etcd can show a write a moment before its log has it.
  await sleep(300);
  timeline.note('fault', `take a snapshot of etcd after revision ${revision}`);
  const snapshot = await cluster.snapshotEtcd();
  await wait(scene, random.between(1000, 4000));
  timeline.note('fault', 'restore etcd');
  await observer.rewind(revision, async () => {
    await snapshot.restore();
    return cluster.etcdUrl;
  });
  timeline.note('fault', 'the apiserver is back');
}

/** Resolves to the time at which it had stopped. */
async function stopInBurst(scene: Scene, replica: Replica, signal: 'SIGKILL' | 'SIGTERM') {
  const letGo = await catchInBurst(scene, replica);
  scene.timeline.note('fault', `${signal} to ${replica.name}`);
  const stopped = replica.stop(signal);
  letGo();
  await stopped;
  return performance.now();
}

/** Resolves when the replica awaits the answer to the first create of a burst. */
async function catchInBurst(scene: Scene, { proxy }: Replica): Promise<() => void> {
  await scene.workload.attempt(() => scene.workload.burst(0));
  await until(scene, () => burstSize(scene) === 0, AIM_MS);
  // Go leaves the name to the apiserver.
  const isOfBurst = ({ verb, resource, name = BURST, account }: ProxiedRequest) =>
    verb === 'create' &&
    resource === 'pods' &&
    account === 'replicaset-controller' &&
    name.startsWith(BURST);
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

function burstSize({ observer: { world } }: Scene): number {
  return world.all('Pod').filter((pod) => isLive(pod) && pod.metadata.labels?.app === BURST).length;
}

function leaderOf({ replicas }: Scene): Replica {
  return replicas.reduce((a, b) => (b.electedAtMs > a.electedAtMs ? b : a));
}
