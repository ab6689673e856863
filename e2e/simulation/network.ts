import { Readable } from 'node:stream';
import type { ClusterConfig } from '@kcm/core';
import {
  NetworkError,
  type Connection,
  type HttpRequest,
  type HttpResponse,
} from '@kcm/core/testing';
import { Refusal } from './api/refusal.js';
import { parseRequest, type ApiRequest } from './api/request.js';
import type { Answer, ApiServer } from './api/server.js';
import { between, happens } from './chance.js';
import type { Process, Scheduler } from './scheduler.js';

const APISERVER: Process = { name: 'apiserver' };
const HEADERS = { 'content-type': 'application/json' };

/** What befalls one request. */
export interface Mishap {
  /** How long the request takes to arrive. */
  readonly delayMs?: number;
  /** Whether the server never acts on it. */
  readonly isDropped?: boolean;
  /** What the client gets in place of the answer, without waiting for it. */
  readonly instead?: number | 'reset' | 'nothing';
}

/** The network between one machine and the apiserver. Faults act by setting its fields. */
export class Link {
  readonly mishaps = new Set<(request: ApiRequest) => Mishap | undefined>();
  /** By resource: until when its lists and watches show nothing new. */
  readonly lagsUntilMs = new Map<string, number>();
  /** Called when the server has acted on a write, before the answer leaves. */
  readonly writeListeners = new Set<(request: ApiRequest) => void>();
  downUntilMs = 0;
  /** While the server acts on a request that has failed for its sender: the version at its sending. */
  abandonedAt?: number;
  readonly #connections = new Set<SimulatedConnection>();

  /** @param slowestMs Most messages take a few milliseconds, and one in twenty up to this. */
  constructor(
    readonly scheduler: Scheduler,
    readonly server: ApiServer,
    private readonly slowestMs: number,
  ) {}

  readonly config: ClusterConfig = {
    server: 'http://127.0.0.1',
    user: {},
    open: async (pingMs) => {
      if (this.scheduler.nowMs < this.downUntilMs) throw new Error('connection refused');
      const connection = new SimulatedConnection(this, pingMs);
      this.#connections.add(connection);
      void connection.closed.then(() => this.#connections.delete(connection));
      return connection;
    },
  };

  latencyMs(): number {
    return between(1, happens(0.05) ? this.slowestMs : 4);
  }

  /** Breaks every connection. A silent break is noticed only when a ping goes unanswered. */
  break(how: 'reset' | 'silently'): void {
    for (const connection of this.#connections) connection.break(how);
  }

  cutWatches(): void {
    for (const { exchanges } of this.#connections) {
      for (const exchange of exchanges) if (exchange.request.isWatch) exchange.reset();
    }
  }
}

class SimulatedConnection implements Connection {
  readonly exchanges = new Set<Exchange>();
  readonly process: Process;
  readonly closed: Promise<void>;
  available = true;
  isBroken = false;
  #close!: () => void;

  constructor(
    readonly link: Link,
    private readonly pingMs: number,
  ) {
    this.process = link.scheduler.current;
    this.closed = new Promise((resolve) => (this.#close = resolve));
  }

  send(request: HttpRequest): Promise<HttpResponse> {
    return new Promise((resolve, reject) => new Exchange(this, request, resolve, reject));
  }

  break(how: 'reset' | 'silently'): void {
    this.isBroken = true;
    for (const exchange of this.exchanges) exchange.stopWatching?.();
    const delayMs = how === 'reset' ? 1 : between(this.pingMs, 2 * this.pingMs);
    this.link.scheduler.after(delayMs, () => this.destroy(), this.process);
  }

  retire(): void {
    this.available = false;
  }

  destroy(): void {
    this.retire();
    for (const exchange of this.exchanges) exchange.fail(new Error('the connection closed'));
    this.#close();
  }
}

/** One request and its answer. Each has delays of its own, so any two may overtake each other. */
class Exchange {
  readonly request: ApiRequest;
  stopWatching?: () => void;
  readonly #link: Link;
  readonly #unlink: () => void;
  #body?: Readable;
  #lastDueAtMs = 0;
  #isOver = false;

  constructor(
    private readonly connection: SimulatedConnection,
    sent: HttpRequest,
    private readonly resolve: (response: HttpResponse) => void,
    private readonly reject: (error: Error) => void,
  ) {
    const link = (this.#link = connection.link);
    const request = (this.request = parseRequest(sent));
    connection.exchanges.add(this);
    this.#unlink = sent.signal.onAbort(() => setImmediate(() => this.fail(sent.signal.reason)));
    const mishap = [...link.mishaps].map((befall) => befall(request)).find(Boolean);
    const { delayMs = link.latencyMs(), isDropped, instead } = mishap ?? {};
    if (instead === 'reset') this.reset();
    else if (typeof instead === 'number') {
      const text = JSON.stringify(new Refusal(instead, '', `a fault answers ${instead}`));
      this.#answer({ code: instead, text });
    }
    if (isDropped || connection.isBroken) return;
    const { version } = link.server.store;
    const arrive = () => {
      link.abandonedAt = this.#isOver ? version : undefined;
      this.#arrive(instead === undefined);
      link.abandonedAt = undefined;
    };
    link.scheduler.after(delayMs, arrive, APISERVER);
  }

  reset(): void {
    this.stopWatching?.();
    this.#deliver(() => this.fail(new Error('the stream was reset')));
  }

  fail(cause: unknown): void {
    if (!this.#finish()) return;
    if (this.#body) this.#body.destroy();
    else this.reject(new NetworkError(String(cause), { sent: true, cause }));
  }

  /** A write is acted on even if its sender has given up or died. */
  #arrive(isAnswered: boolean): void {
    const { request } = this;
    const { server, writeListeners } = this.#link;
    if (!request.isWatch) {
      const answer = server.answer(request);
      if (request.method !== 'GET') for (const listen of writeListeners) listen(request);
      if (isAnswered) this.#answer(answer);
    } else if (isAnswered && !this.#isOver && !this.connection.isBroken) {
      this.#deliver(() => this.#open(200));
      const send = (line: string) => this.#deliver(() => this.#body?.push(line));
      const end = () => this.#deliver(() => this.#end());
      const stop = server.watch(request, send, end);
      const timeoutMs = Number(request.query.get('timeoutSeconds')) * 1000;
      this.#link.scheduler.after(timeoutMs, end);
      this.stopWatching = stop;
    }
  }

  #answer({ code, text }: Answer): void {
    this.#deliver(() => {
      this.#open(code).push(text);
      this.#end();
    });
  }

  #open(status: number): Readable {
    const body = (this.#body = new Readable({ read: () => undefined }));
    this.resolve({ status, headers: HEADERS, body });
    return body;
  }

  #end(): void {
    if (this.#finish()) this.#body?.push(null);
  }

  /** Returns whether it was still open. */
  #finish(): boolean {
    if (this.#isOver) return false;
    this.stopWatching?.();
    this.#unlink();
    this.connection.exchanges.delete(this);
    return (this.#isOver = true);
  }

  /** Runs `receive` in the client, after whatever this exchange has sent before. */
  #deliver(receive: () => void): void {
    const { connection, request } = this;
    const { scheduler, lagsUntilMs } = this.#link;
    const isLagged = request.method === 'GET' && !request.name && request.resource;
    this.#lastDueAtMs = Math.max(
      this.#lastDueAtMs,
      scheduler.nowMs + this.#link.latencyMs(),
      (isLagged && lagsUntilMs.get(request.resource.plural)) || 0,
    );
    const run = () => {
      if (!this.#isOver && !connection.isBroken) receive();
    };
    scheduler.at(this.#lastDueAtMs, run, connection.process);
  }
}
