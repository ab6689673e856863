import { ApiError } from '../client/errors.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { backoffMs, jittered } from '../time/backoff.js';
import { systemClock } from '../time/clock.js';
import { pause } from '../time/signals.js';
import { ConfigError } from '../transport/errors.js';
import type { Connections } from './connections.js';

const BACKOFF = { firstMs: 200, maxMs: 4000 };
/** An apiserver that is starting refuses everyone until it has loaded its roles. */
const REFUSAL_GRACE_MS = 3000;

/** Tells a refusal that will pass from a credential or certificate that is wrong. */
export class Refusals {
  #since?: number;

  constructor(private readonly server: string) {}

  /** Throws a `ConfigError` once nothing but refusals has come for a while. */
  note(error: unknown): void {
    const isRefusal = error instanceof ApiError && (error.code === 401 || error.code === 403);
    if (!isRefusal && !(error instanceof ConfigError)) {
      this.#since = undefined;
      return;
    }
    if (!isRefusal) throw error;
    if (performance.now() - (this.#since ??= performance.now()) < REFUSAL_GRACE_MS) return;
    const what = error.code === 401 ? 'refused our credentials' : 'refused us';
    throw new ConfigError(`the apiserver at ${this.server} ${what}: ${error.message}`, {
      cause: error,
    });
  }
}

/** Says once that the apiserver is down, and once that it is back. */
export class Reachability {
  #failure?: string;
  #isCutOff = false;

  constructor(
    private readonly connections: Connections,
    private readonly logger: Logger,
  ) {}

  get failure(): string | undefined {
    return this.#failure;
  }

  /** Whether the last look failed, other than by being told to slow down. */
  get isCutOff(): boolean {
    return this.#isCutOff;
  }

  /** Resolves when the apiserver answers or `signal` aborts. `onError` may throw to give up. */
  async wait(signal: AbortSignal, onError?: (error: unknown) => void): Promise<void> {
    const server = this.connections.shared.transport.server.origin;
    const lasting = new LastingFailure();
    for (let failures = 1; ; failures++) {
      const error = await this.connections.probe(signal).then(
        () => undefined,
        (caught: unknown) => caught,
      );
      this.#isCutOff = error !== undefined && !(error instanceof ApiError && error.code === 429);
      if (error === undefined) {
        if (this.#failure !== undefined) this.logger.info({ server }, 'The apiserver is answering');
        this.#failure = undefined;
        return;
      }
      if (signal.aborted) return;
      onError?.(error);
      const isRefusal = error instanceof ApiError && error.code < 500;
      if (lasting.note(onError !== undefined && isRefusal) === 'warn') {
        this.logger.warn({ server, error: messageOf(error) }, 'Waiting for the apiserver');
        this.#failure = messageOf(error);
      }
      await pause(systemClock, jittered(backoffMs(failures, BACKOFF)), signal);
    }
  }

  /** Looks at the apiserver whenever a request has failed or `isSuspect` says so, until `signal` aborts. */
  async monitor(signal: AbortSignal, isSuspect: () => boolean): Promise<void> {
    while (!signal.aborted) {
      await pause(systemClock, BACKOFF.maxMs, signal);
      if (this.connections.haveFailed || isSuspect()) await this.wait(signal);
    }
  }
}
