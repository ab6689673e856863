import {
  backoffMs,
  controllerIn,
  controllerOf,
  formatDuration,
  isFinished,
  isReady,
  isTerminating,
  type Cache,
  type Clock,
  type KubeObject,
} from '@kcm/core';
import type { CountedPod } from './counted-pods.js';

const YOUNG_MS = 60_000;
const BACKOFF = { firstMs: 250, maxMs: 30_000 };
/** A failure this long after the last is a lone one again. */
const FORGET_AFTER_MS = 300_000;

interface Streak {
  /** How often failed pods have been replaced. */
  rounds: number;
  /** Failed pods that are yet to be replaced. */
  owed: number;
  /** When the first of those failed. */
  since: number;
  lastPod: string;
  isAnnounced: boolean;
}

/** Replacements that must wait. */
export interface Hold {
  readonly count: number;
  readonly delayMs: number;
  readonly leftMs: number;
  /** The name of the pod that failed last. */
  readonly lastPod: string;
  /** Whether this is the first that is heard of this wait. */
  readonly isNews: boolean;
}

/**
 * Slows the replacing of pods that fail young without ever being ready, as when a kubelet rejects
 * each one. It follows changes, because a failed pod does not say whether it was ever ready, and
 * may be gone before the next reconcile.
 */
export class EarlyFailures {
  /** By the uid of the pods' owner. */
  readonly #streaks = new Map<string, Streak>();
  /** The uids of unfinished pods that were ready, and now are not. */
  readonly #onceReady = new Set<string>();

  /** Takes note of a change to a pod whose owner exists. */
  observe(pod: CountedPod, previous: CountedPod | undefined, now: number): void {
    const { uid, name, creationTimestamp = '' } = pod.metadata;
    const owner = controllerOf(pod)?.uid;
    if (owner === undefined || (previous && isFinished(previous))) return;
    const wasReady = previous !== undefined && isReady(previous);
    const hasRun = this.#onceReady.delete(uid) || wasReady;
    if (isTerminating(pod)) return;
    if (isFinished(pod)) {
      const isYoung = now - Date.parse(creationTimestamp) < YOUNG_MS;
      if (isYoung && !hasRun) this.#count(owner, name, now);
    } else if (isReady(pod)) {
      if (!wasReady) this.#streaks.delete(owner);
    } else if (hasRun) this.#onceReady.add(uid);
  }

  /** Drops what is known of a pod or owner that is gone. */
  forget(uid: string): void {
    this.#streaks.delete(uid);
    this.#onceReady.delete(uid);
  }

  clear(): void {
    this.#streaks.clear();
    this.#onceReady.clear();
  }

  /** Which of an owner's missing pods must wait. The caller is taken to make the rest. */
  hold(owner: string, missing: number, now: number): Hold | undefined {
    const streak = this.#streaks.get(owner);
    if (!streak) return undefined;
    streak.owed = Math.min(streak.owed, Math.max(0, missing));
    if (streak.owed === 0) return undefined;
    const delayMs = streak.rounds === 0 ? 0 : backoffMs(streak.rounds, BACKOFF);
    const leftMs = streak.since + delayMs - now;
    // More than the whole delay is left only if the clock was set back.
    if (leftMs <= 0 || leftMs > delayMs) {
      streak.rounds++;
      streak.owed = 0;
      return undefined;
    }
    const isNews = !streak.isAnnounced;
    streak.isAnnounced = true;
    return { count: streak.owed, delayMs, leftMs, lastPod: streak.lastPod, isNews };
  }

  #count(owner: string, lastPod: string, now: number): void {
    const known = this.#streaks.get(owner);
    if (known?.owed) {
      known.owed++;
      known.lastPod = lastPod;
      return;
    }
    const rounds = known && now - known.since < FORGET_AFTER_MS ? known.rounds : 0;
    this.#streaks.set(owner, { rounds, owed: 1, since: now, lastPod, isAnnounced: false });
  }
}

/** Follows the pods of `owners` for the rest of the term. Call it in `setup`. */
export function followEarlyFailures(
  owners: Cache<KubeObject>,
  pods: Cache<CountedPod>,
  clock: Clock,
): EarlyFailures {
  const failures = new EarlyFailures();
  pods.onChange(
    (pod, previous) => {
      if (pod && controllerIn(owners, pod)) failures.observe(pod, previous, clock.now());
      else if (previous) failures.forget(previous.metadata.uid);
    },
    { keepsNothing: true, onlyWith: owners },
  );
  owners.onChange((current, previous) => {
    if (previous && !current) failures.forget(previous.metadata.uid);
    // Nothing more is heard of the pods that they have left.
    if (owners.size === 0) failures.clear();
  });
  return failures;
}

/** The message of a `BackOff` event. */
export function describeHold({ lastPod, delayMs }: Hold): string {
  return `Pods keep failing before they are ever ready, last ${lastPod}. Waiting ${formatDuration(delayMs)} to replace them.`;
}
