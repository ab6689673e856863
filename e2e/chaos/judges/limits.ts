// A stale cache never loosens a limit.
import type { Judge } from '../promises.js';
import { LONGEST_LAG_MS } from '../settings.js';
import { is, type Change, type Stored, type World } from '../world.js';

/** What the workload's quota limits. */
export const COUNTED = { 'count/configmaps': 'ConfigMap', 'count/pods': 'Pod' } as const;
type Counted = keyof typeof COUNTED;
export const COUNTED_NAMES = Object.keys(COUNTED) as Counted[];

/** A cache may count a pod that has stopped being ready, but never one whose eviction was charged. */
export const loosenedBudget: Judge = (change, world, history) => {
  if (!is('PodDisruptionBudget', change)) return;
  const { before, object, atMs } = change;
  const allowed = object.status?.disruptionsAllowed ?? 0;
  if (allowed <= (before?.status?.disruptionsAllowed ?? 0)) return;
  const standing = world
    .podsOf(object)
    .filter(({ metadata: { uid } }) => history.haveBeenReady.has(uid) && !history.charged.has(uid));
  const unseen = history.unchargedLosses.filter(
    (loss) => loss.app === object.metadata.name && atMs - loss.atMs < LONGEST_LAG_MS,
  );
  const most = standing.length + unseen.length - Number(object.spec?.minAvailable);
  if (allowed > most) return `allows ${allowed} evictions, where ${Math.max(0, most)} are safe`;
};

/** Admission charges before it stores, so only a lowering can leave `used` below what exists. */
export const loosenedQuota: Judge = (change, world, history) => {
  const { kind, metadata } = change.object;
  if (is('ResourceQuota', change) && isLowering(change)) {
    const wasShort = history.loweredByGo.has(metadata.uid) && shortfallOf(change.before!, world);
    const shortfall = !wasShort && shortfallOf(change.object, world);
    return shortfall ? `is lowered to ${shortfall}` : undefined;
  }
  if (change.before || (kind !== 'ConfigMap' && kind !== 'Pod')) return;
  const quota = world.all('ResourceQuota').find((q) => q.metadata.namespace === metadata.namespace);
  if (!quota || history.loweredByGo.has(quota.metadata.uid)) return;
  const name = COUNTED_NAMES.find((one) => COUNTED[one] === kind)!;
  const count = countIn(world, quota, name);
  const hard = Number(quota.status?.hard?.[name]);
  if (count > hard) return `makes ${count} under a quota of ${hard}`;
};

export function isLowering({ before, after }: Change<'ResourceQuota'>): boolean {
  return COUNTED_NAMES.some((name) => usedIn(after, name) < usedIn(before, name));
}

/** Describes a usage that is below what exists. */
export function shortfallOf(quota: Stored<'ResourceQuota'>, world: World): string | undefined {
  const name = COUNTED_NAMES.find((one) => usedIn(quota, one) < countIn(world, quota, one));
  return (
    name && `${usedIn(quota, name)} for ${name}, of which ${countIn(world, quota, name)} exist`
  );
}

/** NaN until it has been counted. */
export function usedIn(quota: Stored<'ResourceQuota'> | undefined, name: Counted): number {
  return Number(quota?.status?.used?.[name]);
}

export function countIn(world: World, { metadata: { namespace } }: Stored, name: Counted): number {
  return world.all(COUNTED[name]).filter(({ metadata }) => metadata.namespace === namespace).length;
}
