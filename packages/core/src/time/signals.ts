import { setMaxListeners } from 'node:events';
import type { Clock } from './clock.js';
import { LightSignal } from './light-signal.js';

/** Holds nothing but what can be worked out again from its key. */
const followers = new WeakMap<AbortSignal, LightSignal>();

/** Calls `callback` when `signal` aborts, or now if it has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (signal && !signal.aborted) return followerOf(signal).onAbort(callback);
  if (signal) callback();
  return () => undefined;
}

function followerOf(signal: AbortSignal): LightSignal {
  const known = followers.get(signal);
  if (known) return known;
  const follower = new LightSignal();
  followers.set(signal, follower);
  signal.addEventListener('abort', () => {
    follower.abort(signal.reason);
  });
  return follower;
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
export function abortable<T>(
  work: Promise<T>,
  signal: AbortSignal | LightSignal | undefined,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const fail = (): void => {
      reject(signal?.reason as Error);
    };
    const unlink = signal instanceof LightSignal ? signal.onAbort(fail) : onAbort(signal, fail);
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
