import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createSecureServer, type Http2ServerRequest } from 'node:http2';
import { Agent, request as send } from 'node:https';
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { childOf, onAbort, pause, systemClock } from '@kcm/core';
import { loginIn, writeKubeconfig, type Login } from '../control-plane/kubeconfig.js';
import type { KeyPair } from '../control-plane/pki.js';
import { breakOff, endToEnd, Exchange, type Forward, type Reply } from './exchange.js';
import type { Fault, Undo } from './faults.js';
import { Link } from './link.js';
import { describeRequest, matcherOf, type Match, type ProxiedRequest } from './request.js';

const MOST_REQUESTS_KEPT = 20_000;
const LONGEST_HOLD_MS = 2 ** 31 - 1;
const BEFORE_FORWARDING: readonly Fault['type'][] = ['refuse', 'timeout', 'stall'];

interface Rule {
  readonly matches: (request: ProxiedRequest) => boolean;
  readonly fault: Fault;
  readonly undone: AbortController;
  hits: number;
}

export interface Upstream {
  readonly server: string;
  readonly directory: string;
  readonly tls: KeyPair & { readonly ca: string };
}

/**
 * Stands between a client and the apiserver, records requests and makes them fail on demand.
 *
 * ```ts
 * const proxy = await cluster.proxy();
 * await cluster.run([replicaSetController], { kubeconfig: proxy.kubeconfig });
 *
 * const lost = proxy.inject({ verb: 'create', resource: 'pods', namespace }, { type: 'timeout', times: 1 });
 * await eventually(() => lost.hits === 1);
 *
 * const release = proxy.inject({ verb: 'watch', resource: 'pods' }, { type: 'hold' });
 * // The controller's pod cache now lags.
 * release();
 * ```
 */
export class FaultProxy implements AsyncDisposable {
  /** The path of a kubeconfig that leads through the proxy. */
  readonly kubeconfig: string;
  /** Requests in order of arrival, up to the latest 20,000. */
  readonly requests: ProxiedRequest[] = [];

  readonly #front = createServer({ noDelay: true });
  readonly #back: Server;
  readonly #agents: { readonly anonymous: Agent; readonly certified: Agent };
  readonly #rules = new Set<Rule>();
  readonly #exchanges = new Set<Exchange>();
  readonly #links = new Set<Link>();
  readonly #closed = childOf(undefined);
  #connections = 0;

  private constructor(
    private readonly upstream: Upstream,
    login: Login,
  ) {
    const { cert, key, ca } = upstream.tls;
    this.#agents = {
      anonymous: agentWith({ ca }),
      certified: agentWith({ ca, ...('cert' in login && login) }),
    };
    this.kubeconfig = join(upstream.directory, `proxy-${randomUUID()}.kubeconfig`);
    const options = { cert, key, allowHTTP1: true, maxSessionMemory: 1000, noDelay: true };
    this.#back = createSecureServer(options, (incoming, reply) => {
      this.#serve(incoming, reply).catch((error: unknown) => {
        breakOff(reply, error as Error);
      });
    });
    this.#front.on('connection', (socket) => {
      this.#accept(socket);
    });
  }

  /** @internal Use `cluster.proxy`. */
  static async start(upstream: Upstream, kubeconfig: string): Promise<FaultProxy> {
    const login = await loginIn(kubeconfig);
    const proxy = new FaultProxy(upstream, login);
    for (const server of [proxy.#back, proxy.#front]) {
      await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    }
    await writeKubeconfig(proxy.kubeconfig, { server: proxy.server, ca: upstream.tls.ca, login });
    return proxy;
  }

  /** The proxy's URL. */
  get server(): string {
    return `https://127.0.0.1:${portOf(this.#front)}`;
  }

  /** The recorded requests that match. */
  matching(match: Match): ProxiedRequest[] {
    return this.requests.filter(matcherOf(match));
  }

  /**
   * Makes matching requests go wrong until the returned function is called. Several faults can
   * strike one request, in the order of their injection, until one of them ends it.
   */
  inject(match: Match, fault: Fault): Undo {
    const rule = {
      matches: matcherOf(match),
      fault,
      undone: childOf(this.#closed.signal),
      hits: 0,
    };
    this.#rules.add(rule);
    if (!BEFORE_FORWARDING.includes(fault.type)) {
      for (const exchange of this.#exchanges) {
        if (exchange.request.verb === 'watch' && exchange.request.open) strike(rule, exchange);
      }
    }
    const undo = (): void => {
      this.#rules.delete(rule);
      rule.undone.abort();
    };
    return Object.defineProperty(undo, 'hits', { get: () => rule.hits }) as Undo;
  }

  /** Undoes every fault. */
  heal(): void {
    for (const rule of this.#rules) rule.undone.abort();
    this.#rules.clear();
  }

  /** Drops every connection and stops listening. Stopping the cluster does this too. */
  async close(): Promise<void> {
    if (this.#closed.signal.aborted) return;
    for (const exchange of this.#exchanges) exchange.abandon();
    for (const link of this.#links) link.destroy();
    this.#closed.abort();
    for (const agent of Object.values(this.#agents)) agent.destroy();
    this.#back.close();
    await once(this.#front.close(), 'close');
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #accept(socket: Socket): void {
    const link = new Link(++this.#connections, socket, portOf(this.#back));
    this.#links.add(link);
    socket.once('close', () => {
      link.destroy();
      this.#links.delete(link);
    });
  }

  async #serve(incoming: Http2ServerRequest, reply: Reply): Promise<void> {
    const { remotePort } = incoming.socket;
    const link = [...this.#links].find(({ inner }) => inner.localPort === remotePort);
    if (!link) throw new Error('the client has gone');
    const life = childOf(link.signal);
    reply.once('close', () => {
      life.abort();
    });
    const closed = new Promise<void>((resolve) => onAbort(life.signal, resolve));
    const body = await buffer(incoming);
    const exchange = new Exchange(describeRequest(incoming, body, link.id), reply, link, closed);
    if (this.requests.push(exchange.request) > MOST_REQUESTS_KEPT) this.requests.shift();
    for (const rule of this.#rules) strike(rule, exchange);
    this.#exchanges.add(exchange);
    await exchange.run(this.#forwarder(incoming, body));
    this.#exchanges.delete(exchange);
  }

  #forwarder({ method, url: path, headers }: Http2ServerRequest, body: Buffer): Forward {
    const options = {
      method,
      path,
      headers: {
        ...endToEnd(headers),
        'accept-encoding': 'identity',
        'content-length': body.length,
      },
      // A certificate cannot pass through, so we show it in the client's stead. It would outrank a token.
      agent: headers.authorization ? this.#agents.anonymous : this.#agents.certified,
    };
    return (signal) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        send(this.upstream.server, { ...options, signal }, resolve)
          .on('error', reject)
          .end(body);
      });
  }
}

/** Each concurrent request takes a connection, and parsing the keys for each would stall the process. */
function agentWith(tls: SecureContextOptions): Agent {
  return new Agent({ keepAlive: true, secureContext: createSecureContext(tls) });
}

function strike(rule: Rule, exchange: Exchange): void {
  const { times = Infinity, forMs = LONGEST_HOLD_MS } = rule.fault;
  if (rule.hits >= times || exchange.isDecided || !rule.matches(exchange.request)) return;
  rule.hits++;
  exchange.strike(rule.fault, () => pause(systemClock, forMs, rule.undone.signal));
}

function portOf(server: Server): number {
  return (server.address() as AddressInfo).port;
}
