import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Informers } from '../cache/informers.js';
import { ApiError } from '../client/errors.js';
import { Elector } from '../leader/elector.js';
import type { Leadership } from '../leader/leadership.js';
import { leaseLock } from '../leader/lease-lock.js';
import { detectingRestores } from '../leader/restore-detection.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { systemClock } from '../time/clock.js';
import { pause } from '../time/signals.js';
import { NetworkError } from '../transport/errors.js';
import type { Connections } from './connections.js';
import type { Leading } from './leading.js';
import type { ElectionOptions } from './manager-options.js';
import { Refusals, type Reachability } from './reachability.js';

const POLL_MS = 500;

export interface CampaignContext {
  readonly connections: Connections;
  readonly reachability: Reachability;
  readonly informers: Informers;
  readonly logger: Logger;
  /** Called when the Lease shows that etcd has been restored. */
  readonly onRestore: () => void;
}

/** The manager's part in an election: its defaults, and what it says while it waits. */
export class Campaign {
  readonly #elector: Elector;
  readonly #logger: Logger;
  readonly #reachability: Reachability;
  readonly #informers: Informers;
  readonly #leaseDurationMs: number;
  readonly #lasting = new LastingFailure();
  #leadership?: Leadership;
  #hasResigned = false;
  /** Until the Lease has once been read and judged, a lasting refusal is a mistake in the set-up. */
  #refusals?: Refusals;
  #holder?: string;
  #failure?: string;

  constructor(
    private readonly options: ElectionOptions,
    { connections, reachability, informers, logger, onRestore }: CampaignContext,
  ) {
    const { name, namespace = 'kube-system', identity = `${hostname()}_${randomUUID()}` } = options;
    const { leaseDurationMs = 15_000, renewDeadlineMs = 10_000, retryPeriodMs = 2000 } = options;
    // A silent connection is dropped, and a try given up, in time for another within the deadline.
    const lock = leaseLock(
      connections.forLease(renewDeadlineMs / 5),
      { namespace, name },
      renewDeadlineMs / 2,
    );
    this.#logger = logger.child({ lease: `${namespace}/${name}` });
    this.#reachability = reachability;
    this.#informers = informers;
    this.#leaseDurationMs = leaseDurationMs;
    this.#refusals = new Refusals(connections.config.server);
    const timing = { leaseDurationMs, renewDeadlineMs, retryPeriodMs };
    this.#elector = new Elector({
      lock: detectingRestores(lock, () => {
        this.#logger.warn(
          {},
          'The Lease has gone back to an older version, so every kind is listed',
        );
        onRestore();
        // What the controllers remember is of a history that no longer is.
        this.#leadership?.end('etcd has been restored');
      }),
      identity,
      ...timing,
      clock: systemClock,
      logger: this.#logger,
    });
  }

  /** Who leads instead of us, as last seen. */
  get holder(): string | undefined {
    return this.#holder;
  }

  /** Why we can neither lead nor stand by, while that is so. */
  get failure(): string | undefined {
    return this.#failure;
  }

  async win(signal: AbortSignal, onStandby: () => void): Promise<Leadership | undefined> {
    while (this.#hasResigned && this.#hindrance !== undefined && !signal.aborted) {
      await pause(systemClock, POLL_MS, signal);
    }
    this.#hasResigned = false;
    const leadership = await this.#elector.acquire(signal, {
      onForeignHolder: this.options.onForeignHolder,
      onStandby: (holder) => {
        if (holder !== this.#holder) this.#logger.info({ holder }, 'Standing by');
        this.#holder = holder;
        this.#refusals = this.#failure = undefined;
        this.#lasting.clear();
        onStandby();
      },
      onError: (error) => {
        this.#refusals?.note(error);
        this.#failure = messageOf(error);
        this.#logger[this.#levelOf(error)](
          { error: this.#failure },
          'Cannot read or take the Lease',
        );
      },
    });
    this.#refusals = this.#holder = this.#failure = undefined;
    this.#lasting.clear();
    if (leadership) this.#logger.info({}, 'Became the leader');
    return (this.#leadership = leadership);
  }

  /**
   * Ends a term whose controllers have been cut off, or refused every list, for as long as the Lease lasts. An outage would
   * have cost the Lease by then, so the fault is ours, and another manager may do better.
   */
  async resignIfCutOff(leading: Leading): Promise<void> {
    for (let reachedAt = performance.now(); !leading.signal.aborted;) {
      const hindrance = this.#hindrance;
      if (hindrance === undefined) reachedAt = performance.now();
      else if (performance.now() - reachedAt >= this.#leaseDurationMs) {
        this.#hasResigned = true;
        leading.resign(hindrance);
      }
      await pause(systemClock, POLL_MS, leading.signal);
    }
  }

  /** Why no controller can work, while that is so. */
  get #hindrance(): string | undefined {
    const { isCutOff, failure = '' } = this.#reachability;
    if (isCutOff) return `only the Lease can be reached: ${failure}`;
    const { refusal } = this.#informers;
    return refusal === undefined ? undefined : `every list is refused: ${refusal}`;
  }

  #levelOf(error: unknown): 'warn' | 'debug' {
    // An outage has its own line, and a refusal at the start soon ends the run with one.
    if (error instanceof NetworkError && this.#reachability.failure) return 'debug';
    const isRefusal = error instanceof ApiError && (error.code === 401 || error.code === 403);
    return this.#lasting.note(error instanceof NetworkError || (isRefusal && !!this.#refusals));
  }
}
