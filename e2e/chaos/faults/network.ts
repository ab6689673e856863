import type { Fault, ProxiedRequest } from '@kcm/envtest';
import { inject, isWatch, isWrite, wait, type Scene, type Strike } from './scene.js';

const WATCHED = [
  ...['pods', 'replicasets', 'deployments', 'statefulsets', 'daemonsets', 'controllerrevisions'],
  ...['jobs', 'cronjobs', 'nodes', 'services', 'endpointslices', 'configmaps', 'namespaces'],
  ...['volumeattachments', 'persistentvolumes', 'persistentvolumeclaims'],
  ...['poddisruptionbudgets', 'resourcequotas'],
];
const LAG_MS = 3000;
/** Longer than the manager trusts a silent watch, or waits for a quota's charge to show. */
const STALL_MS = 12_000;

const isNotLease = ({ resource }: ProxiedRequest) => resource !== 'leases';

export const refusals = [401, 403, 429, 500, 503].map((code) =>
  some('requests', isNotLease, { type: 'refuse', code }),
);

export const lostAnswers = [
  some('writes', isWrite, { type: 'timeout' }),
  some('writes', isWrite, { type: 'cut' }),
];

export const badConnections = [
  some('writes', isWrite, { type: 'hold', forMs: 700 }),
  some('writes', isWrite, { type: 'stall', forMs: 700 }),
  some('requests', isNotLease, { type: 'truncate' }),
  some('requests', isNotLease, { type: 'split', bytes: 61 }),
  some('watches', isWatch, { type: 'cut' }),
  some('watches', isWatch, { type: 'expire' }),
  some('requests', () => true, { type: 'goaway', times: 3 }),
  some('requests', () => true, { type: 'silence', times: 1 }),
];

/** One kind's watch delivers nothing while the others flow. A list of it is answered. */
export async function stallWatch(scene: Scene): Promise<void> {
  const resource = scene.random.pick(WATCHED);
  const match = { verb: 'watch', resource };
  const undo = inject(scene, `the watch of ${resource} stalls`, match, { type: 'hold' });
  await wait(scene, scene.random.between(LAG_MS, STALL_MS));
  undo();
}

/** Keeps one kind's cache behind, lists included, and takes the step for which that is worst. */
export async function race(scene: Scene): Promise<void> {
  const { resource, step } = scene.random.pick(scene.workload.races);
  const match = { verb: ['watch', 'list'], resource };
  const undo = inject(scene, `the cache of ${resource} lags`, match, { type: 'hold' });
  await scene.workload.attempt(step);
  await wait(scene, LAG_MS);
  undo();
}

/** Strikes every other request that matches, for a second or two. */
function some(what: string, matches: (request: ProxiedRequest) => boolean, fault: Fault): Strike {
  return async (scene) => {
    let seen = 0;
    const everyOther = (request: ProxiedRequest) => matches(request) && seen++ % 2 === 0;
    const undo = inject(scene, `${what}: ${JSON.stringify(fault)}`, everyOther, fault);
    await wait(scene, scene.random.between(1000, 2000));
    undo();
  };
}
