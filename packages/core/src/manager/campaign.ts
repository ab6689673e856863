import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { Elector } from '../leader/elector.js';
import type { Leadership } from '../leader/leadership.js';
import { leaseLock } from '../leader/lease-lock.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { systemClock } from '../time/clock.js';
import { NetworkError } from '../transport/errors.js';
import type { Connections } from './connections.js';
import type { ElectionOptions } from './manager-options.js';
import { Refusals } from './reachability.js';

/** The manager's part in an election: its defaults, and what it says while it waits. */
export class Campaign {
  readonly #elector: Elector;
  readonly #logger: Logger;
  /** Until the Lease has once been read and judged, a lasting refusal is a mistake in the set-up. */
  #refusals?: Refusals;
  #holder?: string;
  #failure?: string;

  constructor(
    private readonly options: ElectionOptions,
    connections: Connections,
    logger: Logger,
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
    this.#refusals = new Refusals(connections.config.server);
    const timing = { leaseDurationMs, renewDeadlineMs, retryPeriodMs };
    this.#elector = new Elector({
      lock,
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
    const leadership = await this.#elector.acquire(signal, {
      onForeignHolder: this.options.onForeignHolder,
      onStandby: (holder) => {
        if (holder !== this.#holder) this.#logger.info({ holder }, 'Standing by');
        this.#holder = holder;
        this.#refusals = this.#failure = undefined;
        onStandby();
      },
      onError: (error) => {
        this.#refusals?.note(error);
        const isNews =
          this.#failure === undefined && !this.#refusals && !(error instanceof NetworkError);
        this.#failure = messageOf(error);
        this.#logger[isNews ? 'warn' : 'debug'](
          { error: this.#failure },
          'Cannot read or take the Lease',
        );
      },
    });
    this.#refusals = this.#holder = this.#failure = undefined;
    if (leadership) this.#logger.info({}, 'Became the leader');
    return leadership;
  }
}
