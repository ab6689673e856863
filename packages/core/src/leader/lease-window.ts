import type { WriteWindow } from '../client/write-window.js';
import type { Election } from './leadership.js';

/** How long the Lease stays long after a write has timed out. */
const LENGTHENED_MS = 300_000;
/** The apiserver gives no write more. */
const LONGEST_WRITE_MS = 34_000;

/**
 * Has the server give up each write before another may lead. Slow webhooks could then keep a write from
 * ever succeeding, so after a timeout the Lease is renewed for longer. Others go by the duration on it.
 */
export class LeaseWindow implements WriteWindow {
  /** For a write to reach the server, whose timer starts only then. */
  readonly #marginMs: number;
  /** Nobody else takes the Lease before this. */
  #expiresAt = -Infinity;
  #lengthened = { durationMs: 0, until: -Infinity };
  #quietAt = -Infinity;

  constructor(private readonly election: Election) {
    this.#marginMs = (election.leaseDurationMs - election.renewDeadlineMs) / 2;
  }

  /** How much longer a write that got no answer may yet take effect. */
  get unansweredMs(): number {
    return this.#quietAt - this.election.clock.monotonic();
  }

  /** The duration for a renewal. It never brings the expiry forward, since writes under way rely on that. */
  durationMs(): number {
    const { clock, leaseDurationMs } = this.election;
    const now = clock.monotonic();
    const { durationMs, until } = this.#lengthened;
    return Math.max(leaseDurationMs, now < until ? durationMs : 0, this.#expiresAt - now);
  }

  renewed(sentAt: number, durationMs: number): void {
    this.#expiresAt = sentAt + durationMs;
  }

  timeoutMs(): number {
    const leftMs = this.#expiresAt - this.election.clock.monotonic();
    // The fence lets nothing through with less.
    return Math.max(leftMs - this.#marginMs, this.#marginMs);
  }

  onTimedOut(timeoutMs: number): void {
    const { clock, logger, retryPeriodMs } = this.election;
    const wantedMs = Math.min(2 * timeoutMs, LONGEST_WRITE_MS) + this.#marginMs + retryPeriodMs;
    const currentMs = this.durationMs();
    const durationMs = Math.max(currentMs, Math.ceil(wantedMs / 1000) * 1000);
    this.#lengthened = { durationMs, until: clock.monotonic() + LENGTHENED_MS };
    if (durationMs === currentMs) return;
    logger.warn(
      { timeoutMs, leaseDurationMs: durationMs },
      'A write timed out, perhaps in a webhook, so the Lease is lengthened to give writes more time',
    );
  }

  onUnanswered(leftMs: number): void {
    this.#quietAt = Math.max(this.#quietAt, this.election.clock.monotonic() + leftMs);
  }
}
