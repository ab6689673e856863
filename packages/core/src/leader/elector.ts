import type { Lease } from '../api/built-in.js';
import { hasReason } from '../client/errors.js';
import { stringifyJson } from '../codec/json.js';
import { messageOf } from '../telemetry/message-of.js';
import { childOf, pause } from '../time/signals.js';
import { ConfigError } from '../transport/errors.js';
import { Leadership, type Election } from './leadership.js';
import { held, holderOf, isHeldByAnotherProgram, versionsLeftOn } from './lease-record.js';

export interface Candidacy {
  /** Called each time that someone else turns out to hold the Lease. */
  readonly onStandby?: (holder: string) => void;
  /** Called with each failure to read or take the Lease. It may throw to give up. */
  readonly onError?: (error: unknown) => void;
  /** Called when a holder that is not this program renews the Lease. It may throw to give up. */
  readonly onForeignHolder?: (holder: string) => void;
}

interface Sighting {
  readonly record: string;
  /** The holder that we must outwait, even if the Lease has since been deleted. */
  readonly holder?: string;
  readonly durationMs: number;
  readonly at: number;
}

/** Stands for a Lease. Another's hold is judged by our own clock, never by the times that it wrote. */
export class Elector {
  #sighting?: Sighting;
  #foreignHolder?: string;
  #watching = false;
  #nap?: AbortController;

  constructor(private readonly election: Election) {
    const { leaseDurationMs, renewDeadlineMs, retryPeriodMs } = election;
    if (!(leaseDurationMs > renewDeadlineMs)) {
      throw new ConfigError('the lease duration must be longer than the renew deadline');
    }
    if (!(retryPeriodMs > 0 && renewDeadlineMs > 1.2 * retryPeriodMs)) {
      throw new ConfigError(
        'the retry period must be above zero, and the renew deadline over 1.2 times as long',
      );
    }
  }

  /** Resolves when we lead, or to `undefined` when `signal` aborts first. */
  async acquire(signal: AbortSignal, candidacy: Candidacy = {}): Promise<Leadership | undefined> {
    const campaign = childOf(signal);
    try {
      while (!campaign.signal.aborted) {
        const nap = (this.#nap = childOf(campaign.signal));
        const outcome = await this.#try(campaign.signal, candidacy);
        if (outcome instanceof Leadership) return outcome;
        if (this.#foreignHolder) candidacy.onForeignHolder?.(this.#foreignHolder);
        await pause(this.election.clock, outcome, nap.signal);
        nap.abort();
      }
      return undefined;
    } finally {
      campaign.abort();
    }
  }

  /** Resolves to the leadership, or to how long to wait before the next try. */
  async #try(signal: AbortSignal, candidacy: Candidacy): Promise<Leadership | number> {
    const { lock, identity, leaseDurationMs, retryPeriodMs, clock } = this.election;
    try {
      const lease = await lock.get(signal);
      const { holder, durationMs, at } = this.#observe(lease);
      const leftMs = at + durationMs - clock.monotonic();
      if (holder !== undefined && holder !== identity && leftMs > 0) {
        candidacy.onStandby?.(holder);
        if (lease) this.#watch(lease, signal);
        return Math.min(leftMs, retryPeriodMs);
      }
      const sentAt = clock.monotonic();
      // Writes of our own last term may rely on a Lease that it had lengthened.
      const wantedMs = Math.max(leaseDurationMs, holder === identity ? leftMs : 0);
      const won = await lock.put(held(lease, identity, wantedMs, clock.now()), signal);
      this.#observe(won);
      return new Leadership(this.election, won, sentAt, versionsLeftOn(lease));
    } catch (error) {
      const lostTheRace = hasReason(error, 'Conflict') || hasReason(error, 'AlreadyExists');
      if (!lostTheRace && !signal.aborted) candidacy.onError?.(error);
      return lostTheRace ? retryPeriodMs / 10 : retryPeriodMs;
    }
  }

  #observe(lease: Lease | undefined): Sighting {
    const last = this.#sighting;
    const record = lease ? stringifyJson([lease.metadata.uid, lease.spec]) : '';
    if (last?.record === record) return last;
    const holder = lease ? holderOf(lease) : last?.holder;
    const durationMs = lease
      ? (lease.spec?.leaseDurationSeconds ?? 0) * 1000
      : (last?.durationMs ?? 0);
    this.#foreignHolder = last && lease && isHeldByAnotherProgram(lease) ? holder : undefined;
    return (this.#sighting = { record, holder, durationMs, at: this.election.clock.monotonic() });
  }

  /** Only for speed: polling alone is enough, and is all that some roles allow. */
  #watch(lease: Lease, signal: AbortSignal): void {
    if (this.#watching) return;
    this.#watching = true;
    const onChange = (changed: Lease | undefined): void => {
      if (this.#observe(changed).holder === undefined) this.#nap?.abort();
    };
    void this.election.lock
      .watch(lease, onChange, signal)
      .catch((error: unknown) => {
        if (!signal.aborted)
          this.election.logger.debug({ error: messageOf(error) }, 'Cannot watch the Lease');
      })
      .finally(() => (this.#watching = false));
  }
}
