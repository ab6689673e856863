import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { messageOf } from '../telemetry/message-of.js';
import { abortable } from '../time/signals.js';
import type { ClientCertificate, ClusterConfig } from './cluster-config.js';
import { ConfigError } from './errors.js';
import { hostOf, portOf } from './proxy-environment.js';
import { checkIdentity, contextFor, Trust, UntrustedError, type Authorities } from './trust.js';

const KEEP_ALIVE_MS = 15_000;

export interface DialOptions {
  readonly certificate?: ClientCertificate;
  readonly protocols?: string[];
  readonly signal: AbortSignal;
}

/** Opens sockets to the apiserver: through the proxy if there is one, and with TLS if it is https. */
export class Dialer {
  readonly #server: URL;
  readonly #trust: Trust;

  constructor(private readonly config: ClusterConfig) {
    this.#server = new URL(config.server);
    this.#trust = new Trust(config.ca);
  }

  async dial(options: DialOptions): Promise<Socket> {
    const server = this.#server;
    const open = (): Promise<Socket> => this.#reachServer(options.signal);
    if (server.protocol !== 'https:') return open();
    const host = this.config.serverName ?? hostOf(server);
    try {
      return await this.#trust.toServer((ca) => this.#secure(open, host, ca, options));
    } catch (cause) {
      throw explained(cause, server.origin, 'certificate-authority and tls-server-name');
    }
  }

  async #reachServer(signal: AbortSignal): Promise<Socket> {
    if (!this.config.proxyUrl) return openTcp(this.#server, signal);
    const proxy = new URL(this.config.proxyUrl);
    const socket = await this.#reachProxy(proxy, signal);
    try {
      const handshake = proxy.protocol.startsWith('socks')
        ? (await import('./socks.js')).socksConnect
        : httpConnect;
      await abortable(handshake(socket, proxy, this.#server), signal);
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  async #reachProxy(proxy: URL, signal: AbortSignal): Promise<Socket> {
    const open = (): Promise<Socket> => openTcp(proxy, signal);
    if (proxy.protocol !== 'https:') return open();
    try {
      return await this.#trust.toProxy((ca) => this.#secure(open, hostOf(proxy), ca, { signal }));
    } catch (cause) {
      throw explained(cause, `the proxy ${proxy.host}`, 'proxy-url and certificate-authority');
    }
  }

  async #secure(
    open: () => Promise<Socket>,
    host: string,
    authorities: Authorities,
    { certificate, protocols, signal }: DialOptions,
  ): Promise<Socket> {
    const secureContext = contextFor(authorities, certificate);
    const plain = await open();
    const secure = connectTls({
      socket: plain,
      host,
      servername: isIP(host) ? undefined : host,
      secureContext,
      checkServerIdentity: (_, peer) => checkIdentity(host, peer),
      rejectUnauthorized: !this.config.insecure,
      ALPNProtocols: protocols,
    });
    try {
      return await opened(secure, 'secureConnect', signal);
    } catch (cause) {
      plain.destroy();
      if (!(secure.authorizationError as unknown)) throw cause;
      throw new UntrustedError(messageOf(cause), { cause });
    }
  }
}

function explained(cause: unknown, whose: string, settings: string): unknown {
  if (!(cause instanceof UntrustedError)) return cause;
  const problem = `the certificate of ${whose} is not trusted: ${cause.message}`;
  return new ConfigError(`${problem} (check ${settings})`, { cause: cause.cause });
}

async function openTcp(url: URL, signal: AbortSignal): Promise<Socket> {
  const socket = await opened(connectTcp(portOf(url), hostOf(url)), 'connect', signal);
  return socket.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
}

async function opened<S extends Socket>(socket: S, event: string, signal: AbortSignal): Promise<S> {
  // Whoever uses the socket learns of a later error from its closing.
  socket.on('error', () => socket.destroy());
  try {
    await abortable(once(socket, event), signal);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function httpConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const target = `${server.hostname}:${portOf(server)}`;
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`));
  const headers = proxy.username
    ? { host: target, 'proxy-authorization': `Basic ${login.toString('base64')}` }
    : { host: target };
  const connect = request({
    method: 'CONNECT',
    path: target,
    headers,
    createConnection: () => socket,
  });
  const [{ statusCode }] = (await once(connect.end(), 'connect')) as [IncomingMessage];
  if (statusCode === 200) return;
  const problem = `the proxy ${proxy.host} answered ${String(statusCode)} when asked for ${target}`;
  throw statusCode === 407 ? new ConfigError(`${problem}: check its password`) : new Error(problem);
}
