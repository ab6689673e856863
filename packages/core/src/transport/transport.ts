import type { TLSSocket } from 'node:tls';
import { messageOf } from '../telemetry/message-of.js';
import { systemClock } from '../time/clock.js';
import type { LightSignal } from '../time/light-signal.js';
import { abortable, childOf } from '../time/signals.js';
import type { ClientCertificate, ClusterConfig } from './cluster-config.js';
import type { Connection, HttpRequest, HttpResponse } from './connection.js';
import { Dialer } from './dial.js';
import { ConfigError, NetworkError } from './errors.js';
import { Http1Connection } from './http1-connection.js';
import { Http2Connection } from './http2-connection.js';

const DIAL_TIMEOUT_MS = 10_000;
const PING_MS = 15_000;

export interface SendOptions {
  readonly certificate?: ClientCertificate;
  /** Runs when nothing is left to wait for, just before the bytes leave. If it throws, none do. It may change the path. */
  readonly beforeSend?: () => void;
}

/**
 * A pool of connections to one apiserver: HTTP/2 where the server offers it, else HTTP/1.1.
 * A connection carries one identity's certificate, so give tokens a transport of their own.
 */
export class Transport {
  readonly server: URL;
  /** What a server behind a gateway has before every path. */
  readonly #prefix: string;
  /** Each with the certificate that it presented. */
  readonly #connections = new Map<Connection, ClientCertificate | undefined>();
  readonly #dialer: Dialer;
  readonly #life = childOf(undefined);
  #certificate?: ClientCertificate;
  #dialing?: Promise<void>;
  #multiplexed = true;
  #hasFailed = false;
  #answers = 0;

  /** @param pingMs A silent HTTP/2 connection is dropped within twice this. */
  constructor(
    private readonly config: ClusterConfig,
    private readonly pingMs = PING_MS,
  ) {
    this.server = new URL(config.server);
    this.#prefix = this.server.pathname.replace(/\/$/, '');
    this.#dialer = new Dialer(config);
  }

  /** False once the server has turned down HTTP/2. Silence then cannot be told from a quiet watch. */
  get multiplexed(): boolean {
    return this.#multiplexed;
  }

  /** Whether the last request to end got no answer. */
  get hasFailed(): boolean {
    return this.#hasFailed;
  }

  /** How many requests the server has answered, with any status. */
  get answers(): number {
    return this.#answers;
  }

  async send(request: HttpRequest, options: SendOptions = {}): Promise<HttpResponse> {
    this.#certificate = options.certificate;
    try {
      let connection = this.#available();
      while (!connection) {
        const old = await this.#grow(request.signal).catch((error: unknown) => {
          if (request.signal.aborted) throw error;
          return this.#anyOr(error);
        });
        connection = old?.available ? old : this.#available();
      }
      options.beforeSend?.();
      const response = await connection.send({ ...request, path: this.#prefix + request.path });
      this.#hasFailed = false;
      this.#answers++;
      if (response.status !== 401) this.#retireOutdatedBy(connection);
      return response;
    } catch (error) {
      this.#hasFailed ||= error instanceof NetworkError || error instanceof ConfigError;
      throw error;
    }
  }

  /** Ends every request. */
  close(): void {
    this.#life.abort(new Error('the client is closed'));
    for (const connection of this.#connections.keys()) connection.destroy();
  }

  get closed(): boolean {
    return this.#life.signal.aborted;
  }

  #isCurrent(certificate: ClientCertificate | undefined): boolean {
    return certificate?.cert === this.#certificate?.cert;
  }

  /** The connections of an old certificate are kept until one of the new has been served. */
  #retireOutdatedBy(served: Connection): void {
    if (!this.#connections.has(served) || !this.#isCurrent(this.#connections.get(served))) return;
    for (const [connection, certificate] of this.#connections) {
      if (!this.#isCurrent(certificate)) connection.retire();
    }
  }

  #available(): Connection | undefined {
    for (const [connection, certificate] of this.#connections) {
      if (connection.available && this.#isCurrent(certificate)) return connection;
    }
    return undefined;
  }

  /** A connection of any certificate, for when the new one gets none. */
  #anyOr(error: unknown): Connection {
    for (const connection of this.#connections.keys()) if (connection.available) return connection;
    throw error;
  }

  async #grow(signal: LightSignal): Promise<undefined> {
    const dialed = this.#multiplexed
      ? (this.#dialing ??= this.#connect().finally(() => (this.#dialing = undefined)))
      : this.#connect();
    try {
      await abortable(dialed, signal);
    } catch (cause) {
      if (cause instanceof ConfigError) throw cause;
      const problem = `cannot reach ${this.server.origin}: ${messageOf(cause)}`;
      throw new NetworkError(problem, { sent: false, cause });
    }
  }

  async #connect(): Promise<void> {
    this.#life.signal.throwIfAborted();
    const attempt = childOf(this.#life.signal);
    const { signal } = attempt;
    const cancel = systemClock.after(Math.min(DIAL_TIMEOUT_MS, 2 * this.pingMs), () => {
      attempt.abort(new Error('timed out'));
    });
    try {
      const certificate = this.#certificate;
      const connection = await (this.config.open?.(this.pingMs) ?? this.#dial(certificate, signal));
      this.#connections.set(connection, certificate);
      void connection.closed.then(() => this.#connections.delete(connection));
      if (this.closed) connection.retire();
    } finally {
      cancel();
      attempt.abort();
    }
  }

  async #dial(
    certificate: ClientCertificate | undefined,
    signal: AbortSignal,
  ): Promise<Connection> {
    const socket = await this.#dialer.dial({ certificate, protocols: ['h2', 'http/1.1'], signal });
    this.#multiplexed = (socket as Partial<TLSSocket>).alpnProtocol === 'h2';
    return this.#multiplexed
      ? Http2Connection.open(this.server.origin, socket, this.pingMs, signal)
      : new Http1Connection(this.server.host, socket);
  }
}
