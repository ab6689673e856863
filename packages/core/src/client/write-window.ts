import { NetworkError } from '../transport/errors.js';
import { ApiError } from './errors.js';

/** How long the server may work on a write, for a caller whose right to write runs out. */
export interface WriteWindow {
  /** The longest server-side `timeout` for a write that leaves now. */
  timeoutMs(): number;
  /** The server gave a write up at such a timeout. */
  onTimedOut(timeoutMs: number): void;
  /** A write got no answer, and the server may be at work on it for this much longer. */
  onUnanswered(leftMs: number): void;
}

/** The server gives a write up before we do, so that it is not still at work when we look. */
export function serverTimeoutMs(ownTimeoutMs: number): number {
  return Math.round(ownTimeoutMs * 0.85);
}

/** What a load balancer answers when it has lost the apiserver, or tired of it. */
const GATEWAY_FAILURES = [502, 504];

/** One try of a write, from the moment at which it leaves. */
export class TimedWrite {
  readonly timeoutMs: number;
  readonly #isShortened: boolean;
  readonly #endsAt: number;

  constructor(
    private readonly window: WriteWindow,
    ownTimeoutMs: number,
  ) {
    const usualMs = serverTimeoutMs(ownTimeoutMs);
    this.timeoutMs = Math.ceil(Math.min(usualMs, window.timeoutMs()));
    this.#isShortened = this.timeoutMs < usualMs;
    this.#endsAt = performance.now() + this.timeoutMs;
  }

  failed(error: unknown): void {
    const leftMs = this.#endsAt - performance.now();
    const isUnanswered =
      error instanceof ApiError
        ? GATEWAY_FAILURES.includes(error.code) && leftMs > 0
        : error instanceof NetworkError && error.sent;
    if (isUnanswered) this.window.onUnanswered(leftMs);
    // A 504, or a 500 if the deadline ends a webhook's call first.
    const hasTimedOut = error instanceof ApiError && error.code >= 500 && leftMs <= 0;
    if (hasTimedOut && this.#isShortened) this.window.onTimedOut(this.timeoutMs);
  }
}
