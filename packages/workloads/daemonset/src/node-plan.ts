import { isFinished, isReady, isTerminating } from '@kcm/core';
import { availableAt } from '@kcm/pod-control';
import type { Eligibility } from './eligibility.js';
import type { DaemonPod } from './pods.js';
import type { Strategy } from './strategy.js';

/** One node, as one DaemonSet sees it. */
export interface NodeState {
  readonly eligibility: Eligibility;
  readonly pods: readonly DaemonPod[];
  readonly isUpdated: (pod: DaemonPod) => boolean;
  readonly strategy: Strategy;
  readonly minReadySeconds?: number;
  /** Until when a failed pod is left there. */
  readonly backOffUntil: number;
  readonly now: number;
}

export interface Deletion {
  readonly pod: DaemonPod;
  readonly reason: 'failed' | 'succeeded' | 'doubled' | 'outdated' | 'unwanted';
}

/** What a node needs. It depends on no other node. */
export interface NodePlan {
  readonly deletions?: readonly Deletion[];
  readonly needsPod?: boolean;
  /** An available pod that is replaced when the update's limit has room. */
  readonly outdated?: DaemonPod;
  /** Whether the node counts against that limit. */
  readonly usesLimit?: boolean;
  /** What it is waiting for, in a few words. */
  readonly wait?: string;
  /** When time alone changes the plan or the counts. */
  readonly recheckAt?: number;
}

/** The pods that count, the one to keep first: a bound one, then the oldest. A pod that has ended and been deleted is as good as gone. */
export function presentPods(pods: readonly DaemonPod[]): DaemonPod[] {
  const rank = ({ spec, metadata }: DaemonPod): string =>
    `${spec?.nodeName ? 0 : 1} ${metadata.creationTimestamp ?? ''} ${metadata.name}`;
  return pods
    .filter((pod) => !(isFinished(pod) && isTerminating(pod)))
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

/** `state.pods` are `presentPods`. */
export function planFor(state: NodeState): NodePlan {
  const { eligibility, pods, strategy, backOffUntil, now } = state;
  const staying = pods.filter((pod) => !isTerminating(pod));
  if (eligibility === 'excluded') return { deletions: deleting(staying, 'unwanted') };
  // A pod that is bound to a deleted node is the pod garbage collector's.
  if (eligibility === 'gone')
    return {
      deletions: deleting(
        staying.filter(({ spec }) => !spec?.nodeName),
        'unwanted',
      ),
    };

  const running = staying.filter((pod) => !isFinished(pod));
  const failed = staying.filter(({ status }) => status?.phase === 'Failed');
  const isBackingOff = failed.length > 0 && now < backOffUntil;
  const update = strategy === 'maxSurge' ? surging(running, state) : replacing(running, state);
  const deletions = [
    ...(update.deletions ?? []),
    ...deleting(isBackingOff ? [] : failed, 'failed'),
    ...deleting(
      staying.filter(({ status }) => status?.phase === 'Succeeded'),
      'succeeded',
    ),
  ];
  // Only a set that surges has agreed to two pods on a node, so any other waits for the last to go.
  const isVacant = (strategy === 'maxSurge' ? staying : pods).length === 0;
  const hasFinished = staying.length > running.length;
  const times = pods
    .map((pod) => availableAt(pod, state.minReadySeconds))
    .concat(isBackingOff ? backOffUntil : []);
  const recheckAt = Math.min(...times.filter((time) => time > now));
  return {
    deletions: deletions.length > 0 ? deletions : undefined,
    needsPod: eligibility === 'eligible' && (isVacant || (update.needsPod && !hasFinished)),
    outdated: hasFinished ? undefined : update.outdated,
    usesLimit:
      eligibility === 'eligible' &&
      (update.usesLimit || (strategy === 'maxSurge' && isBackingOff && running.length > 0)),
    wait: isBackingOff ? 'its pods keep failing, so the next is put off' : waitOf(running, state),
    recheckAt: recheckAt < Infinity ? recheckAt : undefined,
  };
}

/** A node keeps one pod. An outdated one that is not available goes at once, since that takes nothing away. */
function replacing([kept, ...others]: readonly DaemonPod[], state: NodeState): NodePlan {
  const deletions = deleting(others, 'doubled');
  const usesLimit = !kept || !isAvailable(kept, state);
  if (!kept || state.isUpdated(kept) || state.strategy === 'OnDelete')
    return { deletions, usesLimit };
  if (usesLimit) return { deletions: [...deletions, ...deleting([kept], 'outdated')], usesLimit };
  return { deletions, outdated: kept };
}

/** A node keeps one outdated pod beside one updated pod, until that is available. */
function surging(running: readonly DaemonPod[], state: NodeState): NodePlan {
  const updated = running.find(state.isUpdated);
  const outdated = running.find((pod) => !state.isUpdated(pod));
  const deletions = deleting(
    running.filter((pod) => pod !== updated && pod !== outdated),
    'doubled',
  );
  if (!outdated) return { deletions };
  const isDone = updated
    ? isAvailable(updated, state) || !isReady(outdated)
    : state.eligibility !== 'eligible';
  if (isDone) {
    return {
      deletions: [...deletions, ...deleting([outdated], 'outdated')],
      usesLimit: updated && isReady(outdated),
    };
  }
  if (updated) return { deletions, usesLimit: true };
  return isAvailable(outdated, state) ? { deletions, outdated } : { deletions, needsPod: true };
}

function waitOf(running: readonly DaemonPod[], state: NodeState): string | undefined {
  if (state.eligibility !== 'eligible') return undefined;
  if (running.length === 0)
    return state.pods.length > 0 ? 'its last pod has yet to go' : 'it has no pod';
  const pod = running.find((one) => !isAvailable(one, state));
  if (!pod) return undefined;
  if (!pod.spec?.nodeName) return `${pod.metadata.name} has not been scheduled`;
  return `${pod.metadata.name} ${isReady(pod) ? 'has yet to stay ready for minReadySeconds' : 'is not ready'}`;
}

export function isAvailable(pod: DaemonPod, { minReadySeconds, now }: NodeState): boolean {
  return availableAt(pod, minReadySeconds) <= now;
}

function deleting(pods: readonly DaemonPod[], reason: Deletion['reason']): Deletion[] {
  return pods.map((pod) => ({ pod, reason }));
}
