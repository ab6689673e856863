import type { ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { Api } from './api.js';
import type { Explanation } from './explanation.js';
import type { Trigger } from './triggers.js';

/** Return nothing when done, `requeueAfterMs` to be called again by then, and throw for back-off. */
// eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- so that a reconcile needs no `return`
export type Outcome = { readonly requeueAfterMs?: number } | undefined | void;

/** What one reconcile is given. */
export interface Pass {
  readonly api: Api;
  /** When it began, in milliseconds since the epoch. */
  readonly now: number;
  /** Notes what was decided and why, in a plain sentence, for `explain`. */
  readonly explain: (note: string) => void;
  /**
   * Says that the object has not reached its goal, and which objects it waits for, so that `kubectl why`
   * can follow them. If `objects` gives none, it says nothing. A running manager never calls `objects`.
   */
  readonly reportWait: (
    resource?: View,
    objects?: () => Iterable<{ readonly metadata: ObjectName }>,
  ) => void;
  /** Has the key reconciled again by then, however this reconcile ends. */
  readonly requeueAfter: (delayMs: number) => void;
  /**
   * Puts off something that may wait, such as a status: it requeues the key and returns true. With
   * no delay, or in a dry run, it returns false, and the thing is done now.
   */
  readonly defer: (delayMs: number) => boolean;
  /**
   * Whether every reconcile of this key has asked under this name for `durationMs`, as for a grace
   * period. Until then it requeues the key for that moment. A dry run does not wait.
   */
  readonly hasWaited: (name: string, durationMs: number) => boolean;
  /** Resolves when the reconciles of eager queues that are under way have ended, or after 5 ms, so that their writes go first. */
  readonly yieldToEagerQueues: () => Promise<void>;
}

/** What `term.queue` takes. */
export interface QueueSpec {
  /** The `name` label of its work-queue metrics. */
  readonly name: string;
  /** Default: 5. */
  readonly workers?: number;
  /** Failures back off from 5 ms up to this. Default: a minute. */
  readonly maxBackoffMs?: number;
  /** Begins on a lone key ahead of other queues that the same event woke. For writes that traffic waits on. */
  readonly isEager?: boolean;
  /** Set it if the keys are `keyOf` objects of this kind, and `explain` finds them. */
  readonly for?: View;
  /** Lets `explain` forget a key. Default: whether the cache of `for` lacks it. */
  readonly isGone?: (key: string) => boolean;
  /** Groups keys whose requests may hang together, so that they hold up no others. Default: the namespace. */
  readonly laneOf?: (key: string) => string;
  /** What wakes it: see `on`. */
  readonly triggers?: readonly Trigger[];
  /** Reconciles each key once in this period, until it is gone. Keys are spread evenly over it. */
  readonly resyncMs?: number;
  /** Has keys that are added in the background, as at the start, wait for their turn in `resyncMs`. */
  readonly startsOnSchedule?: boolean;
  readonly reconcile: (key: string, pass: Pass) => Promise<Outcome> | Outcome;
}

/** Keys to reconcile. A key waits once however often it is added, and never runs twice at a time. */
export interface Queue {
  /** @param background Lets other keys go first, as a check of everything at start-up should. */
  add(key: string, background?: boolean): void;
  /** The earliest time wins, and any reconcile of the key before then cancels it. */
  addAfter(key: string, delayMs: number): void;
  explain(key: string): Explanation;
}
