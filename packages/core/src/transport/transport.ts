import type { TLSSocket } from 'node:tls';
import { messageOf } from '../telemetry/message-of.js';
import { systemClock } from '../time/clock.js';
import type { LightSignal } from '../time/light-signal.js';
import { abortable, childOf } from '../time/signals.js';
import type { ClusterConfig } from './cluster-config.js';
import type { Connection, HttpRequest, HttpResponse } from './connection.js';
import type { ClientCertificate } from './credentials.js';
import { dial } from './dial.js';
import { ConfigError, NetworkError } from './errors.js';
import { Http1Connection } from './http1-connection.js';
import { Http2Connection } from './http2-connection.js';

const DIAL_TIMEOUT_MS = 10_000;
const PING_MS = 15_000;

export interface SendOptions {
  readonly certificate?: ClientCertificate;
  /** Runs when nothing is left to wait for, just before the bytes leave. If it throws, none do. */
  readonly beforeSend?: () => void;
}

/**
 * A pool of connections to one apiserver: HTTP/2 where the server offers it, else HTTP/1.1.
 * A connection carries one identity's certificate, so give tokens a transport of their own.
 */
export class Transport {
  readonly server: URL;
  readonly #connections = new Set<Connection>();
  readonly #life = childOf(undefined);
  #certificate?: ClientCertificate;
  #dialing?: Promise<void>;
  #multiplexed = true;

  /** @param pingMs A silent HTTP/2 connection is dropped within twice this. */
  constructor(
    private readonly config: ClusterConfig,
    private readonly pingMs = PING_MS,
  ) {
    this.server = new URL(config.server);
  }

  /** False once the server has turned down HTTP/2. Silence then cannot be told from a quiet watch. */
  get multiplexed(): boolean {
    return this.#multiplexed;
  }

  async send(request: HttpRequest, options: SendOptions = {}): Promise<HttpResponse> {
    this.#present(options.certificate);
    let connection = this.#available();
    for (; !connection; connection = this.#available()) await this.#grow(request.signal);
    options.beforeSend?.();
    const path = this.server.pathname.replace(/\/$/, '') + request.path;
    return connection.send({ ...request, path });
  }

  /** Ends every request. */
  close(): void {
    this.#life.abort(new Error('the client is closed'));
    for (const connection of this.#connections) connection.destroy();
  }

  get closed(): boolean {
    return this.#life.signal.aborted;
  }

  #present(certificate: ClientCertificate | undefined): void {
    const known = this.#certificate;
    if (certificate?.cert === known?.cert && certificate?.key === known?.key) return;
    this.#certificate = certificate;
    for (const connection of this.#connections) connection.retire();
  }

  #available(): Connection | undefined {
    for (const connection of this.#connections) if (connection.available) return connection;
    return undefined;
  }

  async #grow(signal: LightSignal): Promise<void> {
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
      const socket = await dial(this.config, {
        certificate,
        protocols: ['h2', 'http/1.1'],
        signal,
      });
      this.#multiplexed = (socket as Partial<TLSSocket>).alpnProtocol === 'h2';
      const connection = this.#multiplexed
        ? await Http2Connection.open(this.server.origin, socket, this.pingMs, signal)
        : new Http1Connection(this.server.host, socket);
      this.#connections.add(connection);
      void connection.closed.then(() => this.#connections.delete(connection));
      if (this.closed || certificate !== this.#certificate) connection.retire();
    } finally {
      cancel();
      attempt.abort();
    }
  }
}
