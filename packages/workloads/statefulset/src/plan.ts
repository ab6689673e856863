import { intOrPercent, isFinished, isTerminating } from '@kcm/core';
import type { CountedPod } from '@kcm/pod-control';
import { isInRange, podName, rangeOf } from './identity.js';
import { awaitedOf, isOrdered, isRunningAndReady, isUpdated, type Replicas } from './replicas.js';

/** The most pods that one reconcile makes, or deletes for one reason. */
export const BURST = 500;

export interface Situation extends Replicas {
  /** The uids of pending pods in which a container is known to have started. */
  readonly started: ReadonlySet<string>;
  /** Whether the MaxUnavailableStatefulSet gate is on. */
  readonly honoursMaxUnavailable: boolean;
}

/** What to do now. No pod is in two lists. */
export interface Plan {
  /** Ordinals that get a pod. */
  missing: number[];
  /** Pods that have ended, and are deleted to be made again. */
  finished: CountedPod[];
  /** Pods outside the set's range. */
  condemned: CountedPod[];
  /** Pods whose turn it is in a rolling update. */
  outdated: CountedPod[];
  /** Pending pods to delete out of turn, if a live read shows that no container has ever started. */
  unstarted: CountedPod[];
  /** Whether it is the turn of the pods outside the range. */
  mayScaleDown: boolean;
  /** Why no more is done. */
  waits: string[];
}

type Member = readonly [ordinal: number, pod: CountedPod];

export function planFor(situation: Situation): Plan {
  const nothing = {
    missing: [],
    finished: [],
    condemned: [],
    outdated: [],
    unstarted: [],
    waits: [],
  };
  const plan = isOrdered(situation.set) ? inOrder(situation) : inParallel(situation);
  return { ...nothing, mayScaleDown: true, ...plan };
}

/** The lowest ordinal that is updated. Those below it stay at the current revision. */
export function firstUpdated({ set }: Pick<Replicas, 'set'>): number {
  return rangeOf(set).start + (set.spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
}

/** OrderedReady: one step at a time, and each only when every lower ordinal is available. */
function inOrder(situation: Situation): Partial<Plan> {
  const { start, end } = rangeOf(situation.set);
  for (let ordinal = start; ordinal < end; ordinal++) {
    const step = stepFor(ordinal, situation);
    if (step) return { ...step, mayScaleDown: false };
  }
  return scaleDownInOrder(situation) ?? rollingUpdate(situation);
}

function stepFor(ordinal: number, situation: Situation): Partial<Plan> | undefined {
  const pod = situation.pods.get(ordinal);
  if (!pod) return { missing: [ordinal] };
  if (isFinished(pod) && !isTerminating(pod)) return { finished: [pod] };
  if (!awaitedOf(pod, situation)) return undefined;
  if (isStuckOnOldTemplate([ordinal, pod], situation)) return { unstarted: [pod] };
  const waits = [waitFor(pod, situation)];
  if (isDueForUpdate([ordinal, pod], situation) && !isRunningAndReady(pod)) {
    waits.push(
      `${pod.metadata.name} is outdated, but it has run and may hold data. Delete it to have it updated now.`,
    );
  }
  return { waits };
}

/** The highest goes first. One that is unavailable waits while a lower one is too. */
function scaleDownInOrder(situation: Situation): Partial<Plan> | undefined {
  const [highest, ...lower] = members(situation, false).map(([, pod]) => pod);
  if (!highest) return undefined;
  if (isTerminating(highest)) return { waits: [waitFor(highest, situation)] };
  const other = lower.findLast((pod) => awaitedOf(pod, situation));
  if (!other || !awaitedOf(highest, situation)) return { condemned: [highest] };
  if (mayNotHaveStarted(highest, situation)) return { unstarted: [highest] };
  const names = `${highest.metadata.name} and ${other.metadata.name}`;
  return { waits: [`${names} are both unavailable. The scale-down waits for one to recover.`] };
}

/** Parallel: scaling waits for nothing. A rolling update still goes from the highest ordinal down. */
function inParallel(situation: Situation): Partial<Plan> {
  const { start, end } = rangeOf(situation.set);
  const missing: number[] = [];
  for (let ordinal = start; ordinal < end && missing.length < BURST; ordinal++) {
    if (!situation.pods.has(ordinal)) missing.push(ordinal);
  }
  const wanted = members(situation, true);
  // A missing pod may be one that the new template cannot make, so no other is given up for it.
  const { outdated = [], waits = [] } = missing.length === 0 ? rollingUpdate(situation) : {};
  const inTurn = new Set(outdated);
  const leaving = wanted.find(([, pod]) => isTerminating(pod))?.[1];
  const pick = (from: Member[], test: (member: Member) => boolean): CountedPod[] =>
    from
      .filter((member) => !isTerminating(member[1]) && !inTurn.has(member[1]) && test(member))
      .slice(0, BURST)
      .map(([, pod]) => pod);
  return {
    missing,
    finished: pick(wanted, ([, pod]) => isFinished(pod)),
    condemned: pick(members(situation, false), () => true),
    outdated,
    unstarted: pick(wanted, (member) => isStuckOnOldTemplate(member, situation)),
    waits: waits.length === 0 && leaving ? [waitFor(leaving, situation)] : waits,
  };
}

/** Every ordinal in the range has a pod. */
function rollingUpdate(situation: Situation): Partial<Plan> {
  const wanted = members(situation, true);
  const due = wanted.filter((member) => isDueForUpdate(member, situation));
  const [next] = due;
  if (!next) return { waits: whyLeftOutdated(wanted, situation) };

  const [nextOrdinal, nextPod] = next;
  const unavailable = wanted.filter(([, pod]) => awaitedOf(pod, situation));
  const above = unavailable.find(([ordinal]) => ordinal > nextOrdinal)?.[1];
  if (!situation.honoursMaxUnavailable) {
    return above ? { waits: [waitFor(above, situation)] } : { outdated: [nextPod] };
  }
  const limit = maxUnavailable(situation);
  const room = Math.min(limit - unavailable.length, BURST);
  if (room > 0) return { outdated: due.slice(0, room).map(([, pod]) => pod) };
  // Replacing a pod that is down takes nothing away, and may be the only way to mend it.
  if (!above && !isRunningAndReady(nextPod)) return { outdated: [nextPod] };
  return {
    waits: [
      `${unavailable.length} pods are unavailable, and maxUnavailable allows ${limit}.`,
      ...unavailable.slice(0, 3).map(([, pod]) => waitFor(pod, situation)),
    ],
  };
}

function whyLeftOutdated(wanted: Member[], situation: Situation): string[] {
  const count = wanted.filter(
    ([, pod]) => !isUpdated(pod, situation) && !isTerminating(pod),
  ).length;
  if (count === 0) return [];
  return [
    isOnDelete(situation)
      ? `${count} pods are outdated. With OnDelete, each is updated when it is deleted.`
      : `${count} pods are outdated, and the partition holds back those below ${podName(situation.set, firstUpdated(situation))}.`,
  ];
}

function maxUnavailable({ set: { spec } }: Situation): number {
  const limit = spec?.updateStrategy?.rollingUpdate?.maxUnavailable;
  return Math.max(1, Math.floor(intOrPercent(limit, spec?.replicas ?? 1)));
}

/** The pods inside or outside the set's range, highest first. */
function members({ set, pods }: Situation, areWanted: boolean): Member[] {
  return [...pods]
    .filter(([ordinal]) => isInRange(set, ordinal) === areWanted)
    .sort(([a], [b]) => b - a);
}

function isOnDelete({ set }: Situation): boolean {
  return set.spec?.updateStrategy?.type === 'OnDelete';
}

function isDueForUpdate([ordinal, pod]: Member, situation: Situation): boolean {
  return (
    !isOnDelete(situation) &&
    ordinal >= firstUpdated(situation) &&
    !isUpdated(pod, situation) &&
    !isTerminating(pod)
  );
}

function isStuckOnOldTemplate(member: Member, situation: Situation): boolean {
  return isDueForUpdate(member, situation) && mayNotHaveStarted(member[1], situation);
}

function mayNotHaveStarted({ metadata, status }: CountedPod, { started }: Situation): boolean {
  return status?.phase === 'Pending' && !started.has(metadata.uid);
}

function waitFor(pod: CountedPod, situation: Situation): string {
  return `Waiting for ${pod.metadata.name} to ${awaitedOf(pod, situation) ?? ''}.`;
}
