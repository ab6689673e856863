import { backoffMs, messageOf, pause, systemClock } from '@kcm/core';

const POLL = { firstMs: 10, maxMs: 200 };
/** How long past the deadline a check that is under way may take. */
const GRACE_MS = 5000;

export interface EventuallyOptions {
  /** Default: 60 s, which is enough on a loaded machine. */
  readonly timeoutMs?: number;
  /** Called on failure, for more to put in the message. */
  readonly explain?: () => string | Promise<string>;
  readonly signal?: AbortSignal;
}

/**
 * Calls `check` until it neither throws nor returns `false`, and resolves to what it returned.
 * `undefined` counts as success, so that a check can consist of assertions.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, explain, signal }: EventuallyOptions = {},
): Promise<Exclude<T, false>> {
  // Made now, while the stack still leads to the test.
  const failure = new Error();
  const deadline = performance.now() + timeoutMs;
  for (let tries = 1; ; tries++) {
    signal?.throwIfAborted();
    const outcome = await within(deadline - performance.now() + GRACE_MS, attempt(check));
    if ('value' in outcome) return outcome.value;
    if (performance.now() >= deadline) {
      const more = await Promise.resolve().then(explain).catch(messageOf);
      const what = `still failing after ${timeoutMs / 1000} s: ${messageOf(outcome.error)}`;
      throw described(failure, more ? `${what}\n\n${more}` : what);
    }
    await pause(systemClock, backoffMs(tries, POLL), signal);
  }
}

/** Calls `check` again and again for `forMs` (default: 1 s). It must never throw or return `false`. */
export async function consistently(
  check: () => unknown,
  { forMs = 1000 }: { readonly forMs?: number } = {},
): Promise<void> {
  const failure = new Error();
  const startedAt = performance.now();
  for (let tries = 1; ; tries++) {
    const elapsedMs = Math.round(performance.now() - startedAt);
    const outcome = await attempt(check);
    if ('error' in outcome) {
      throw described(failure, `failed after ${elapsedMs} ms: ${messageOf(outcome.error)}`);
    }
    if (elapsedMs >= forMs) return;
    await pause(systemClock, backoffMs(tries, POLL));
  }
}

type Outcome<T> = { value: Exclude<T, false> } | { error: unknown };

function within<T>(limitMs: number, outcome: Promise<Outcome<T>>): Promise<Outcome<T>> {
  return new Promise((resolve) => {
    const cancel = systemClock.after(limitMs, () => {
      resolve({ error: 'the check has not returned' });
    });
    void outcome.then(resolve).finally(cancel);
  });
}

async function attempt<T>(check: () => T | Promise<T>): Promise<Outcome<T>> {
  try {
    const value = await check();
    if (value !== false) return { value: value as Exclude<T, false> };
    return { error: `this returned false: ${check.toString()}` };
  } catch (error) {
    return { error };
  }
}

function described(failure: Error, message: string): Error {
  const frames = failure.stack?.replace(/^.*\n/, '') ?? '';
  return Object.assign(failure, { message, stack: `Error: ${message}\n${frames}` });
}
