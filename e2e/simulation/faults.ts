import { setTimeout as sleep } from 'node:timers/promises';
import type { Kubelets } from '../chaos/kubelets.js';
import { NODE_GRACE_MS } from '../chaos/settings.js';
import type { ApiRequest } from './api/request.js';
import type { ApiServer } from './api/server.js';
import { between, happens, pick } from './chance.js';
import type { Link, Mishap } from './network.js';
import type { Replica } from './replica.js';
import type { Scheduler } from './scheduler.js';

/** Less than a write has between the fence and the next leader. Longer delays are not survived. */
const MOST_DELAY_MS = 3000;
/** How long a fault waits for the write that it is aimed at, before it goes ahead without. */
const AIM_MS = 2000;

export interface Scene {
  readonly scheduler: Scheduler;
  readonly server: ApiServer;
  readonly replicas: readonly Replica[];
  readonly kubelets: Kubelets;
  readonly nodes: readonly string[];
  /** The resources that have been written. */
  readonly busy: ReadonlySet<string>;
  readonly note: (text: string) => void;
}

/** It begins at once, and resolves when it is over. */
export type Fault = (scene: Scene) => Promise<void>;

const isWrite = ({ method }: ApiRequest) => method !== 'GET';
const isAny = () => true;
const pastGrace = () => NODE_GRACE_MS + between(0, 8000);
const late = () => between(10, MOST_DELAY_MS);

/** Any number of these can strike together. */
export const NETWORK_FAULTS: readonly Fault[] = [
  some('requests are refused', isAny, () => ({
    instead: pick([401, 403, 429, 500, 503]),
    isDropped: true,
  })),
  some('requests are lost', isAny, () => ({ instead: pick(['reset', 504]), isDropped: true })),
  some('writes lose their answers', isWrite, () => ({ instead: pick(['reset', 504]), delayMs: 0 })),
  some('writes are never answered', isWrite, () => ({
    instead: 'nothing',
    isDropped: happens(0.5),
  })),
  some('writes wait in admission', isWrite, ({ query }) => ({
    delayMs: between(10, parseInt(query.get('timeout') ?? '') || MOST_DELAY_MS),
  })),
  some('requests are slow', isAny, () => ({ delayMs: late() })),
  some('writes land after they have failed', isWrite, () => ({
    instead: 'reset',
    delayMs: late(),
  })),
  (scene) => lag(scene, pick([...scene.busy])),
  (scene) => lag(scene, pick([...scene.busy])),
  async (scene) => {
    await aim(scene);
    const isCompacted = happens(0.5);
    scene.note(`watches are cut${isCompacted ? ', and have expired' : ''}`);
    if (isCompacted) scene.server.store.compact();
    for (const { link } of scene.replicas) link.cutWatches();
  },
];

/** These strike one at a time, just after a write of the leader's has landed. */
export const PROCESS_FAULTS: readonly Fault[] = [
  async (scene) => {
    const leader = await aim(scene);
    scene.note(`${leader.name} is killed`);
    leader.kill();
    await sleep(between(100, 18_000));
    leader.start();
  },
  async (scene) => {
    const leader = await aim(scene);
    scene.note(`${leader.name} is stopped`);
    await leader.stop();
    leader.start();
  },
  async (scene) => {
    const [leader, durationMs] = [await aim(scene), between(happens(0.3) ? 5000 : 16_000, 20_000)];
    scene.note(`${leader.name} is frozen for ${durationMs} ms`);
    leader.freeze(durationMs);
    await sleep(durationMs);
  },
  async (scene) => {
    const [leader, durationMs] = [await aim(scene), between(1000, 25_000)];
    scene.note(`${leader.name} is cut off for ${durationMs} ms`);
    await disconnect(scene, [leader.link], durationMs, pick(['reset', 'silently']));
  },
  async (scene) => {
    await aim(scene);
    const durationMs = between(100, 12_000);
    scene.note(`the apiserver is down for ${durationMs} ms`);
    const links = scene.replicas.map(({ link }) => link);
    await disconnect(scene, links, durationMs, 'reset');
    scene.server.store.compact();
  },
];

export const NODE_FAULTS: readonly Fault[] = [
  (scene) => silence(scene, [pick(scene.nodes)]),
  // These two make up a zone.
  (scene) => silence(scene, ['node-1', 'node-4']),
  (scene) => silence(scene, scene.nodes),
  (scene) => lag(scene, 'leases', pastGrace()),
];

function some(
  what: string,
  matches: (request: ApiRequest) => boolean,
  mishap: (request: ApiRequest) => Mishap,
): Fault {
  return async ({ replicas, note }) => {
    const [share, durationMs] = [pick([0.1, 0.3, 0.7]), between(200, 4000)];
    note(`for ${durationMs} ms, ${share} of ${what}`);
    const befall = (request: ApiRequest) => {
      if (!matches(request) || !happens(share)) return undefined;
      const chosen = mishap(request);
      note(`${request.method} ${request.path} ${JSON.stringify(chosen)}`);
      return chosen;
    };
    for (const { link } of replicas) link.mishaps.add(befall);
    await sleep(durationMs);
    for (const { link } of replicas) link.mishaps.delete(befall);
  };
}

/** One kind's lists and watches show nothing new, while the others flow. */
export async function lag(
  { replicas, scheduler, note }: Scene,
  resource: string,
  durationMs = between(100, happens(0.2) ? 15_000 : 3000),
): Promise<void> {
  const lagging = happens(0.7) ? replicas : [pick(replicas)];
  note(`${resource} lag for ${durationMs} ms on ${lagging.map(({ name }) => name).join(' and ')}`);
  for (const { link } of lagging) {
    link.lagsUntilMs.set(
      resource,
      Math.max(link.lagsUntilMs.get(resource) ?? 0, scheduler.nowMs + durationMs),
    );
  }
  await sleep(durationMs);
}

async function disconnect(
  { scheduler }: Scene,
  links: readonly Link[],
  durationMs: number,
  how: 'reset' | 'silently',
): Promise<void> {
  for (const link of links) {
    link.downUntilMs = scheduler.nowMs + durationMs;
    link.break(how);
  }
  await sleep(durationMs);
}

/** Resolves to the leader when one of its next few writes has landed, and it has yet to hear of that. */
function aim(scene: Scene): Promise<Replica> {
  const { scheduler } = scene;
  const caller = scheduler.current;
  // A create is the write that does most harm when it is repeated.
  const isAtCreate = happens(0.6);
  let left = between(1, isAtCreate ? 3 : 6);
  return new Promise((resolve) => {
    const strike = () => {
      for (const { link } of scene.replicas) link.writeListeners.delete(count);
      resolve(leaderOf(scene));
    };
    const count = ({ method, resource }: ApiRequest) => {
      if (resource?.kind === 'Lease' || (isAtCreate && method !== 'POST')) return;
      if (--left === 0) scheduler.after(0, strike, caller);
    };
    for (const { link } of scene.replicas) link.writeListeners.add(count);
    scheduler.after(AIM_MS, strike);
  });
}

function leaderOf({ replicas }: Scene): Replica {
  return replicas.reduce((a, b) => (b.electedAtMs > a.electedAtMs ? b : a));
}

async function silence({ kubelets, note }: Scene, names: readonly string[]): Promise<void> {
  const durationMs = pastGrace();
  note(`${names.join(' and ')} fall silent for ${durationMs} ms`);
  const resume = kubelets.silence(names);
  await sleep(durationMs);
  resume();
}
