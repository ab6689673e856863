/** The first and the longest of a series of delays. */
export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** The wait after the given number of failures in a row: it doubles from `firstMs` up to `maxMs`. */
export function backoffMs(failures: number, { firstMs, maxMs }: Backoff): number {
  return Math.min(maxMs, firstMs * 2 ** Math.max(0, failures - 1));
}

/** A random time from half of `delayMs` to all of it, so that clients do not retry in step. */
export function jittered(delayMs: number): number {
  return delayMs * (0.5 + Math.random() / 2);
}
