// Owners, ReplicaSets, rollouts and endpoints.
import { STEADY } from '../activities/deployments.js';
import type { Judge } from '../promises.js';
import {
  is,
  isDeletion,
  isLive,
  isReady,
  nameOf,
  ownerKindOf,
  ownerUidOf,
  readyIn,
  sizeOf,
  type Stored,
  type World,
} from '../world.js';

/** These delete their own pods for reasons that other judges weigh. */
const OTHER_OWNERS = ['StatefulSet', 'DaemonSet', 'Job'];

export const wrongDeletion: Judge = (change, world, history) => {
  const { kind, metadata } = change.object;
  const isDependent = ['ConfigMap', 'ReplicaSet', 'Pod'].includes(kind);
  if (!isDependent || !isDeletion(change) || history.deletedByUsers.has(metadata.uid)) return;
  if (is('Pod', change) && history.isTaken(change.object)) return;
  if (OTHER_OWNERS.includes(ownerKindOf(change.object) ?? '')) return;
  const uid = ownerUidOf(change.object);
  if (!uid) return 'was deleted, and has no owner';
  // A controller may make a dependent after the orphaning of its owner. The workload never does.
  if (kind === 'ConfigMap' && history.orphaning.has(uid)) return 'was deleted instead of orphaned';
  const owner = world.get(uid);
  if (!owner || owner.metadata.finalizers?.includes('foregroundDeletion')) return;
  if (is('ReplicaSet', change) && sizeOf(change.object) === 0) return;
  if (kind === 'Pod') {
    const counted = podCount(world, uid) + (history.unseenLosses.get(uid) ?? 0);
    if (counted >= Math.min(...history.specsOf(uid).map(sizeOf))) return;
  }
  return `was deleted, though ${nameOf(owner)} lives and needs it`;
};

export const extraPod: Judge = (change, world, history) => {
  const uid = ownerUidOf(change.object);
  if (!is('Pod', change) || change.before || !uid) return;
  if (OTHER_OWNERS.includes(ownerKindOf(change.object) ?? '')) return;
  const wanted = Math.max(0, ...history.specsOf(uid).map(sizeOf));
  const count = podCount(world, uid);
  if (count > wanted) return `makes ${count} pods for a ReplicaSet of ${wanted}`;
};

export const outOfBounds: Judge = (change, world, history) => {
  const uid = ownerUidOf(change.object);
  if (!is('ReplicaSet', change) || !change.after || !uid || !isLive(world.get(uid))) return;
  if (sizeOf(change.after) <= sizeOf(change.before)) return;
  const total = world.ownedBy(uid, 'ReplicaSet').reduce((sum, set) => sum + sizeOf(set), 0);
  const specs = history.specsOf<'Deployment'>(uid);
  const most = Math.max(...specs.map((one) => sizeOf(one) + Number(rollingOf(one).maxSurge)));
  if (total > most) return `brings its Deployment to ${total} pods, above ${most}`;
};

export const unavailable: Judge = (change, world, history) => {
  if (!is('Pod', change) || change.object.metadata.labels?.app !== STEADY) return;
  if (!isDeletion(change) || !isReady(change.before) || history.isTaken(change.object)) return;
  const steady = world.named('Deployment', STEADY, change.object.metadata.namespace);
  if (!steady || !history.isSteadyUndisturbed) return;
  const least = sizeOf(steady) - Number(rollingOf(steady).maxUnavailable);
  const ready = world.podsOf(steady).filter(isReady).length;
  if (ready < least) return `leaves ${ready} pods available, below ${least}`;
};

export const lostEndpoint: Judge = (change, world, history) => {
  const uid = ownerUidOf(change.object);
  if (!is('EndpointSlice', change) || !uid || !isLive(world.get(uid))) return;
  const listed = world.ownedBy(uid, 'EndpointSlice').flatMap(readyIn);
  const lost = readyIn(change.before)
    .filter((pod) => !listed.includes(pod) && !history.flapped.has(pod))
    .map((pod) => world.get(pod))
    .find(isLive);
  if (lost) return `drops ${nameOf(lost)}, which is ready`;
};

function podCount(world: World, replicaSetUid: string): number {
  return world.ownedBy(replicaSetUid, 'Pod').filter(isLive).length;
}

function rollingOf({ spec }: Stored<'Deployment'>) {
  return spec!.strategy!.rollingUpdate!;
}
