/** The source of time for everything that waits, so that tests can replace it. */
export interface Clock {
  /** Wall time in milliseconds since the epoch, for timestamps. */
  now(): number;
  /** Milliseconds that never go back, for measuring intervals. */
  monotonic(): number;
  /** Calls `callback` once after `delayMs`. Returns a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void;
}

/** `setTimeout` fires at once when given more than this. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** The real time. */
export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(delayMs, callback) {
    let timer: NodeJS.Timeout;
    const arm = (leftMs: number): void => {
      timer =
        leftMs > LONGEST_TIMEOUT_MS
          ? setTimeout(arm, LONGEST_TIMEOUT_MS, leftMs - LONGEST_TIMEOUT_MS)
          : setTimeout(callback, Math.max(0, Math.ceil(leftMs)));
    };
    arm(delayMs);
    return () => {
      clearTimeout(timer);
    };
  },
};
