// One identity, one pod.
import type { Judge } from '../promises.js';
import { NODE_GRACE_MS } from '../settings.js';
import {
  hasEnded,
  is,
  isActive,
  isDeletion,
  isLive,
  isReady,
  nodeOf,
  ownerKindOf,
  ownerUidOf,
  type Stored,
} from '../world.js';

/** Of a StatefulSet's pod or claim. */
export function ordinalOf({ metadata }: Stored): number {
  return Number(/-(\d+)$/.exec(metadata.name)?.[1]);
}

export const secondStatefulPod: Judge = (change, world) => {
  if (!is('Pod', change) || change.before || ownerKindOf(change.object) !== 'StatefulSet') return;
  const ordinal = ordinalOf(change.object);
  if (Number.isNaN(ordinal)) return 'is not named for an ordinal';
  const pods = world.ownedBy(ownerUidOf(change.object)!, 'Pod');
  const count = pods.filter((pod) => ordinalOf(pod) === ordinal).length;
  if (count > 1) return `makes ${count} pods for the ordinal ${ordinal}`;
};

/** The name is the lock. A pod that gives it up before its kubelet has spoken may run beside its successor. */
export const forcedDeletion: Judge = (change, world, history) => {
  if (!is('Pod', change) || ownerKindOf(change.object) !== 'StatefulSet') return;
  const { before, after, atMs } = change;
  const hasGrace = (pod?: Stored<'Pod'>) => !!pod && pod.metadata.deletionGracePeriodSeconds !== 0;
  if (!before || !hasGrace(before) || hasGrace(after) || hasEnded(change.object)) return;
  const node = world.named('Node', before.spec?.nodeName);
  if (!node) return;
  if (isLive(before)) return 'was deleted by force, and may still run';
  const silenceMs = atMs - (history.renewedAtMs.get(node.metadata.name) ?? atMs);
  if (!isReady(node) && silenceMs > NODE_GRACE_MS) {
    return 'was removed while its node is silent, and may still run';
  }
};

export const secondDaemonPod: Judge = (change, world) => {
  if (!is('Pod', change) || change.before || ownerKindOf(change.object) !== 'DaemonSet') return;
  const set = world.get<'DaemonSet'>(ownerUidOf(change.object));
  if (!set) return;
  const node = nodeOf(change.object);
  const pods = world.ownedBy(set.metadata.uid, 'Pod').filter(isActive);
  const count = pods.filter((pod) => nodeOf(pod) === node).length;
  // The workload never changes a set's strategy.
  const most = set.spec?.updateStrategy?.rollingUpdate?.maxSurge ? 2 : 1;
  if (count > most) return `makes ${count} pods on ${node}, where its DaemonSet allows ${most}`;
};

export const lostClaim: Judge = (change, _, history) => {
  if (!is('PersistentVolumeClaim', change) || !isDeletion(change)) return;
  const { uid } = change.object.metadata;
  if (history.deletedByUsers.has(uid) || history.expendable.has(uid)) return;
  return 'was deleted, which no retention policy allows';
};
