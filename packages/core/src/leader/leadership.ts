import type { Lease } from '../api/built-in.js';
import { ApiError } from '../client/errors.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import type { Clock } from '../time/clock.js';
import { childOf, pause } from '../time/signals.js';
import { NetworkError } from '../transport/errors.js';
import type { LeaseLock } from './lease-lock.js';
import { held, holderOf, released, type Versions } from './lease-record.js';
import { LeaseWindow } from './lease-window.js';

export interface Election {
  readonly lock: LeaseLock;
  readonly identity: string;
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** One term as the holder of the Lease, which it renews until it is lost or let go. */
export class Leadership {
  readonly writeWindow: LeaseWindow;
  readonly #life = childOf(undefined);
  readonly #renewals = childOf(this.#life.signal);
  readonly #renewing: Promise<void>;
  #validUntil = 0;
  #renewalFailure?: string;
  /** How the apiserver was found to be down, if it was since the last renewal. */
  #outage?: string;
  #cancelDeadline?: () => void;

  /**
   * @param sentAt When the write that won `lease` was sent.
   * @param inherited What the last leader's caches had reached, if it left cleanly.
   */
  constructor(
    private readonly election: Election,
    private lease: Lease,
    sentAt: number,
    readonly inherited: Versions,
  ) {
    this.writeWindow = new LeaseWindow(election);
    this.writeWindow.renewed(sentAt, (lease.spec?.leaseDurationSeconds ?? 0) * 1000);
    this.#extend(sentAt);
    this.#renewing = this.#keepRenewing();
  }

  /** Aborts when the term ends, with the reason. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  /**
   * Throws unless we surely still lead. After an outage it also throws until the Lease is renewed,
   * since the apiserver may have come back on a restored etcd, and only the Lease shows that.
   */
  readonly fence = (): void => {
    this.#throwIfEnded();
    if (this.#outage === undefined) return;
    throw new NetworkError(`writes wait until the Lease is renewed: ${this.#outage}`, {
      sent: false,
    });
  };

  /** Ends the term and leaves the Lease to expire. */
  end(reason: string): void {
    this.#cancelDeadline?.();
    this.#life.abort(new Error(reason));
  }

  /** Ends the term and frees the Lease, once no write that went unanswered can take effect. None may be in flight. */
  async release(versions: Versions): Promise<void> {
    const { clock, logger } = this.election;
    const { unansweredMs } = this.writeWindow;
    if (unansweredMs > 0) await pause(clock, unansweredMs, this.signal);
    this.#renewals.abort();
    await this.#renewing;
    try {
      this.#throwIfEnded();
      await this.#write((lease) => lease && released(lease, versions, clock.now()), this.signal);
      logger.info({}, 'Released the Lease');
    } catch (error) {
      logger.warn(
        { error: messageOf(error) },
        'Cannot release the Lease, which will expire instead',
      );
    }
    this.end('the Lease was released');
  }

  /** It reads the clock, since after a stall no timer has run yet. */
  #throwIfEnded(): void {
    if (this.election.clock.monotonic() >= this.#validUntil) this.#expire();
    this.signal.throwIfAborted();
  }

  #expire(): void {
    const cause = this.#renewalFailure === undefined ? '' : `: ${this.#renewalFailure}`;
    this.end(`the Lease was not renewed in time${cause}`);
  }

  #extend(sentAt: number): void {
    this.#renewalFailure = this.#outage = undefined;
    const { clock, renewDeadlineMs } = this.election;
    this.#validUntil = sentAt + renewDeadlineMs;
    this.#cancelDeadline?.();
    this.#cancelDeadline = clock.after(this.#validUntil - clock.monotonic(), () => {
      this.#expire();
    });
  }

  async #keepRenewing(): Promise<void> {
    const { clock, identity, retryPeriodMs, logger } = this.election;
    const { signal } = this.#renewals;
    for (let waitMs = retryPeriodMs; ;) {
      await pause(clock, waitMs, signal);
      if (signal.aborted) return;
      const sentAt = clock.monotonic();
      const durationMs = this.writeWindow.durationMs();
      try {
        this.#throwIfEnded();
        await this.#write((lease) => held(lease, identity, durationMs, clock.now()), signal);
        this.#throwIfEnded();
        this.writeWindow.renewed(sentAt, durationMs);
        this.#extend(sentAt);
      } catch (error) {
        this.#renewalFailure = messageOf(error);
        if (isOutage(error)) this.#outage = this.#renewalFailure;
        logger.debug({ error: this.#renewalFailure }, 'Cannot renew the Lease');
      }
      waitMs = retryPeriodMs - (clock.monotonic() - sentAt);
    }
  }

  /** Tries the version that we last wrote, and then the live one if the Lease is still ours. */
  async #write(
    change: (lease: Lease | undefined) => Parameters<LeaseLock['put']>[0] | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { lock, identity } = this.election;
    const put = async (lease: Lease | undefined): Promise<void> => {
      const next = change(lease);
      if (next) this.lease = await lock.put(next, signal);
    };
    try {
      await put(this.lease);
    } catch {
      const live = await lock.get(signal);
      if (live && holderOf(live) !== identity)
        this.end(`the Lease went to ${holderOf(live) ?? 'nobody'}`);
      this.#throwIfEnded();
      await put(live);
    }
  }
}

function isOutage(error: unknown): boolean {
  return error instanceof NetworkError || (error instanceof ApiError && error.code >= 500);
}
