import { setMaxListeners } from 'node:events';
import type { Clock } from './clock.js';

/**
 * An abort signal and its controller in one, for hot paths. Node's own is slow to make, and takes
 * time in proportion to its listeners to gain or lose one.
 */
export class LightSignal {
  aborted = false;
  reason: unknown;
  readonly listeners = new Set<() => void>();

  abort(reason: unknown): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.listeners) listener();
    this.listeners.clear();
  }
}

export type Signal = AbortSignal | LightSignal;

/** Holds nothing but what can be worked out again from its key. */
const followers = new WeakMap<AbortSignal, LightSignal>();

function followerOf(signal: Signal): LightSignal {
  if (signal instanceof LightSignal) return signal;
  const known = followers.get(signal);
  if (known) return known;
  const follower = new LightSignal();
  followers.set(signal, follower);
  signal.addEventListener('abort', () => {
    follower.abort(signal.reason);
  });
  return follower;
}

/** Calls `callback` when `signal` aborts, or now if it has. Returns a function that stops listening. */
export function onAbort(signal: Signal | undefined, callback: () => void): () => void {
  if (signal?.aborted) callback();
  const listeners =
    signal && !signal.aborted ? followerOf(signal).listeners.add(callback) : undefined;
  return () => listeners?.delete(callback);
}

/**
 * A controller that also aborts with `parent`. Abort it when done: that is what unlinks it.
 * (`AbortSignal.any` keeps every child of a long-lived signal alive on Node 20.)
 */
export function childOf(parent: AbortSignal | undefined): AbortController {
  const child = new AbortController();
  setMaxListeners(0, child.signal);
  const unlink = onAbort(parent, () => {
    child.abort(parent?.reason);
  });
  onAbort(child.signal, unlink);
  return child;
}

/** Resolves when `signal` aborts. */
export function untilAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => onAbort(signal, resolve));
}

/** Settles as `work` does, or rejects with the signal's reason if that aborts first. */
export function abortable<T>(work: Promise<T>, signal: Signal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const unlink = onAbort(signal, () => {
      reject(signal?.reason as Error);
    });
    void work.then(resolve, reject).finally(unlink);
  });
}

/** Waits `delayMs`, or less if `signal` aborts. It never rejects: check the signal afterwards. */
export function pause(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      unlink();
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    const unlink = onAbort(signal, finish);
  });
}

/** Whether `work` resolved within `limitMs`. The work itself carries on. */
export function finishesWithin(
  clock: Clock,
  limitMs: number,
  work: Promise<unknown>,
): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(limitMs, () => {
      resolve(false);
    });
    void work
      .then(() => {
        resolve(true);
      }, reject)
      .finally(cancel);
  });
}
