import { isReady, Pods, type ObjectOf } from '@kcm/core';
import { readySince } from '@kcm/pod-control';
import { Crowding, type Spread } from './spread.js';

/** The fields that decide which pod goes first. A change to them wakes nothing. */
export const RankedPods = Pods.select(
  'metadata.annotations[controller.kubernetes.io/pod-deletion-cost]',
  'metadata.creationTimestamp',
  'spec.nodeName',
  'spec.initContainers[restartPolicy=Always].name',
  'spec.initContainers[restartPolicy=Always].restartPolicy',
  'status.phase',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
  'status.conditions[type=Ready].lastTransitionTime',
  'status.containerStatuses.restartCount',
  'status.initContainerStatuses.name',
  'status.initContainerStatuses.restartCount',
);
export type RankedPod = ObjectOf<typeof RankedPods>;

export interface Ranking {
  /** The active pods of this ReplicaSet and of the others that its owner controls. */
  readonly family: readonly RankedPod[];
  readonly now: number;
  readonly honoursDeletionCost: boolean;
}

/** The pods, beginning with the one that is missed least. */
export function inScaleDownOrder(
  pods: readonly RankedPod[],
  { family, now, honoursDeletionCost }: Ranking,
): RankedPod[] {
  const crowds = new Map<string | undefined, number>();
  for (const { spec } of family) crowds.set(spec?.nodeName, (crowds.get(spec?.nodeName) ?? 0) + 1);

  // The first number that differs decides, and the lower one goes.
  const worthOf = (pod: RankedPod): number[] => [
    ...standingOf(pod, honoursDeletionCost),
    -(crowds.get(pod.spec?.nodeName) ?? 0),
    roughAge(readySince(pod), now),
    -mostRestarts(pod.status?.containerStatuses),
    -mostRestarts(sidecarStatuses(pod)),
    roughAge(Date.parse(pod.metadata.creationTimestamp ?? ''), now),
  ];
  return pods
    .map((pod) => ({ pod, worth: worthOf(pod) }))
    .sort((a, b) => compare(a.worth, b.worth) || (a.pod.metadata.uid < b.pod.metadata.uid ? -1 : 1))
    .map(({ pod }) => pod);
}

/** The first `count` pods to go, when `spreads` decide among those that are equally ready and costly. */
export function inBalancedOrder(
  pods: readonly RankedPod[],
  ranking: Ranking,
  spreads: readonly Spread[],
  count: number,
): RankedPod[] {
  const equals = new Map<string, RankedPod[]>();
  for (const pod of inScaleDownOrder(pods, ranking)) {
    const standing = standingOf(pod, ranking.honoursDeletionCost).join();
    if (!equals.has(standing)) equals.set(standing, []);
    equals.get(standing)?.push(pod);
  }
  const crowding = new Crowding(spreads);
  const doomed: RankedPod[] = [];
  for (const group of equals.values())
    doomed.push(...crowding.remove(group, count - doomed.length));
  return doomed;
}

/** What counts before the place where a pod runs. */
function standingOf(pod: RankedPod, honoursDeletionCost: boolean): number[] {
  return [
    pod.spec?.nodeName ? 1 : 0,
    ['Unknown', 'Running'].indexOf(pod.status?.phase ?? ''),
    isReady(pod) ? 1 : 0,
    honoursDeletionCost ? deletionCost(pod) : 0,
  ];
}

function compare(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((value, i) => value !== b[i]);
  return (a[at] ?? 0) - (b[at] ?? 0);
}

/** Anything but a plain 32-bit integer costs nothing. */
function deletionCost({ metadata }: RankedPod): number {
  const text = metadata.annotations?.['controller.kubernetes.io/pod-deletion-cost'] ?? '';
  const cost = /^(-\d+|[1-9]\d*)$/.test(text) ? Number(text) : 0;
  return cost === (cost | 0) ? cost : 0;
}

/**
 * The age's power of two, in nanoseconds as in Go. Pods of like age then go in the random order of
 * their uids, and not always those of the zone that was filled last.
 */
function roughAge(since: number | undefined, now: number): number {
  if (!since) return -2;
  return now > since ? Math.floor(Math.log2((now - since) * 1e6)) : -1;
}

function mostRestarts(statuses: readonly { readonly restartCount: number }[] = []): number {
  return statuses.reduce((most, { restartCount }) => Math.max(most, restartCount), 0);
}

function sidecarStatuses({ spec, status }: RankedPod): { readonly restartCount: number }[] {
  const sidecars = spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always');
  const names = new Set(sidecars?.map(({ name }) => name));
  return (status?.initContainerStatuses ?? []).filter(({ name }) => names.has(name));
}
