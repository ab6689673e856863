import { Client } from '../client/client.js';
import { USER_AGENT } from '../client/connect.js';
import { Rest, type RestOptions } from '../client/rest.js';
import type { Controller } from '../controller/controller.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { ClusterConfig } from '../transport/cluster-config.js';
import { userCredentials, type Credentials } from '../transport/credentials.js';
import { Transport } from '../transport/transport.js';
import { accountCredentials } from './account-credentials.js';
import type { ManagerOptions } from './manager-options.js';

const RATE_LIMIT = { qps: 20, burst: 30 };

/** Who talks to the apiserver, as whom, over which connections and how fast. */
export class Connections {
  /** For informers and the manager's own few requests. It has no rate limit. */
  readonly shared: Rest;
  readonly #transports: Transport[] = [];
  readonly #credentials: Credentials;
  readonly #controllers = new Map<Controller, Rest>();
  #tokenTransport?: Transport;

  constructor(
    readonly config: ClusterConfig,
    private readonly options: ManagerOptions,
    private readonly metrics: Metrics,
  ) {
    this.#credentials = userCredentials(config);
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
    // On a connection with a client certificate, the certificate would win over the token.
    const transport = (this.#tokenTransport ??= this.#transport());
    const credentials = accountCredentials(new Client(this.shared), serviceAccount, {
      mayCreate: !dryRun,
    });
    return this.#rest(name, { transport, credentials, rateLimit });
  }

  #transport(pingMs?: number): Transport {
    const transport = new Transport(this.config, pingMs);
    this.#transports.push(transport);
    return transport;
  }

  #rest(purpose: string, parts: Pick<RestOptions, 'transport'> & Partial<RestOptions>): Rest {
    const userAgent = `${this.options.userAgent ?? USER_AGENT}/${purpose}`;
    const common = { credentials: this.#credentials, metrics: this.metrics, userAgent };
    return new Rest({ ...common, contentType: this.options.contentType, ...parts });
  }
}
