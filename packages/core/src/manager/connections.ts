import { Client } from '../client/client.js';
import { USER_AGENT } from '../client/connect.js';
import { ApiError } from '../client/errors.js';
import { Rest, type RestOptions } from '../client/rest.js';
import { warningLog, type WarningListener } from '../client/server-warnings.js';
import type { Controller } from '../controller/controller.js';
import { LastingFailure } from '../telemetry/lasting-failure.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import { systemClock } from '../time/clock.js';
import type { ClusterConfig } from '../transport/cluster-config.js';
import { Credentials, userCredentials, type RenewalListener } from '../transport/credentials.js';
import { Transport } from '../transport/transport.js';
import { accountCredentials } from './account-credentials.js';
import type { ManagerOptions } from './manager-options.js';

const RATE_LIMIT = { qps: 20, burst: 30 };
const PROBE_TIMEOUT_MS = 10_000;

/** Who talks to the apiserver, as whom, over which connections and how fast. */
export class Connections {
  /** For informers and the manager's own few requests. It has no rate limit. */
  readonly shared: Rest;
  readonly #transports: Transport[] = [];
  readonly #credentials: Credentials;
  readonly #controllers = new Map<Controller, Rest>();
  readonly #onWarning: WarningListener;
  #tokenTransport?: Transport;

  constructor(
    readonly config: ClusterConfig,
    private readonly options: ManagerOptions,
    private readonly metrics: Metrics,
    private readonly logger: Logger,
  ) {
    this.#onWarning = warningLog(logger);
    this.#credentials = userCredentials(config, systemClock, this.#renewalLog({}));
    this.shared = this.#rest('shared-informers', { transport: this.#transport() });
  }

  /** The Lease has its own connection, so that no list or write can get in its way. */
  forLease(pingMs: number): Rest {
    return this.#rest('leader-election', { transport: this.#transport(pingMs) });
  }

  forController(controller: Controller): Rest {
    const rest = this.#controllers.get(controller) ?? this.#connect(controller);
    this.#controllers.set(controller, rest);
    return rest;
  }

  /** Whether the last request on a connection that controllers work through got no answer. */
  get haveFailed(): boolean {
    return this.shared.transport.hasFailed || Boolean(this.#tokenTransport?.hasFailed);
  }

  /** Rejects unless the apiserver answers on the connections that controllers work through. */
  async probe(signal: AbortSignal): Promise<void> {
    const request = { path: '/api', signal, retry: false, timeoutMs: PROBE_TIMEOUT_MS };
    await this.shared.json(request);
    const transport = this.#tokenTransport;
    if (!transport?.hasFailed) return;
    // No one account stands for all, and a refusal is an answer too.
    const credentials = new Credentials(() => Promise.resolve({ freshForMs: Infinity }));
    await this.#rest('probe', { transport, credentials })
      .json(request)
      .catch((error: unknown) => {
        if (!(error instanceof ApiError)) throw error;
      });
  }

  close(): void {
    for (const transport of this.#transports) transport.close();
  }

  #connect({ name, serviceAccount, rateFactor, usesManagerCredentials }: Controller): Rest {
    const {
      rateLimit: { qps, burst } = RATE_LIMIT,
      useServiceAccountCredentials,
      dryRun,
    } = this.options;
    const rateLimit = { qps: qps * rateFactor.qps, burst: burst * rateFactor.burst };
    if (!useServiceAccountCredentials || usesManagerCredentials)
      return this.#rest(name, { transport: this.shared.transport, rateLimit });
    if (dryRun) return this.#rest(name, { ...this.#dryRunAs(serviceAccount), rateLimit });
    // On a connection with a client certificate, the certificate would win over the token.
    const transport = (this.#tokenTransport ??= this.#transport());
    const credentials = accountCredentials(new Client(this.shared), serviceAccount, {
      onRenewal: this.#renewalLog({ account: serviceAccount }),
    });
    return this.#rest(name, { transport, credentials, rateLimit });
  }

  /** A dry run creates no account, so until there is one it reads as the manager's own user. */
  #dryRunAs(account: string): Pick<RestOptions, 'transport' | 'credentials' | 'mayLackGet'> {
    let isAbsent = false;
    const credentials = accountCredentials(new Client(this.shared), account, {
      onRenewal: this.#renewalLog({ account }),
      ifAbsent: () => {
        if (!isAbsent)
          this.logger.info(
            { account },
            "No such account yet, so reads use the manager's credentials",
          );
        isAbsent = true;
        return this.#credentials.current();
      },
    });
    // A connection of its own, since the manager's certificate would win over others' tokens.
    return { transport: this.#transport(), credentials, mayLackGet: () => isAbsent };
  }

  #renewalLog(fields: object): RenewalListener {
    const lasting = new LastingFailure();
    return (error) => {
      if (error === undefined) lasting.clear();
      else this.logger[lasting.note(true)]({ ...fields, error }, 'Still using the old credentials');
    };
  }

  #transport(pingMs?: number): Transport {
    const transport = new Transport(this.config, pingMs);
    this.#transports.push(transport);
    return transport;
  }

  #rest(purpose: string, parts: Pick<RestOptions, 'transport'> & Partial<RestOptions>): Rest {
    const userAgent = `${this.options.userAgent ?? USER_AGENT}/${purpose}`;
    const common = { credentials: this.#credentials, metrics: this.metrics, userAgent };
    const { contentType, fieldValidation = 'Warn' } = this.options;
    const onWarning = this.#onWarning;
    return new Rest({ ...common, contentType, fieldValidation, onWarning, ...parts });
  }
}
