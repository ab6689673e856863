import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import { messageOf } from '../telemetry/message-of.js';
import { abortable } from '../time/signals.js';
import { readMaterial, type ClusterConfig } from './cluster-config.js';
import type { ClientCertificate } from './credentials.js';
import { ConfigError } from './errors.js';
import { hostOf, portOf } from './proxy-environment.js';

const KEEP_ALIVE_MS = 15_000;

export interface DialOptions {
  readonly certificate?: ClientCertificate;
  readonly protocols: string[];
  readonly signal: AbortSignal;
}

/** Opens a socket to the apiserver: through the proxy if there is one, and with TLS if it is https. */
export async function dial(config: ClusterConfig, options: DialOptions): Promise<Socket> {
  const { certificate, protocols, signal } = options;
  const server = new URL(config.server);
  const secureContext = server.protocol === 'https:' && (await contextFor(config, certificate));
  const plain = config.proxyUrl
    ? await tunnel(new URL(config.proxyUrl), server, signal)
    : await opened(connectTcp(portOf(server), hostOf(server)), 'connect', signal);
  plain.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS);
  if (!secureContext) return plain;
  const host = config.serverName ?? hostOf(server);
  const secure = connectTls({
    socket: plain,
    host,
    servername: isIP(host) ? undefined : host,
    secureContext,
    rejectUnauthorized: !config.insecure,
    ALPNProtocols: protocols,
  });
  try {
    return await opened(secure, 'secureConnect', signal);
  } catch (cause) {
    plain.destroy();
    if (!(secure.authorizationError as unknown)) throw cause;
    const problem = `the certificate of ${server.origin} is not trusted: ${messageOf(cause)}`;
    throw new ConfigError(`${problem} (check certificate-authority and tls-server-name)`, {
      cause,
    });
  }
}

async function contextFor(config: ClusterConfig, own?: ClientCertificate): Promise<SecureContext> {
  const ca = await readMaterial(config.ca, 'certificate authority');
  if (ca?.includes('-----BEGIN') === false) {
    throw new ConfigError('the certificate authority file holds no PEM certificate');
  }
  try {
    return createSecureContext({ ca, ...own });
  } catch (cause) {
    throw new ConfigError(`the client certificate and key are unusable: ${messageOf(cause)}`, {
      cause,
    });
  }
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

async function tunnel(proxy: URL, server: URL, signal: AbortSignal): Promise<Socket> {
  const address = { host: hostOf(proxy), port: portOf(proxy) };
  const servername = isIP(address.host) ? undefined : address.host;
  const socket =
    proxy.protocol === 'https:'
      ? await opened(connectTls({ ...address, servername }), 'secureConnect', signal)
      : await opened(connectTcp(address), 'connect', signal);
  try {
    const handshake = proxy.protocol.startsWith('socks') ? socksConnect : httpConnect;
    await abortable(handshake(socket, proxy, server), signal);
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

async function socksConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const { SocksClient } = await import('socks');
  await SocksClient.createConnection({
    command: 'connect',
    existing_socket: socket,
    destination: { host: hostOf(server), port: portOf(server) },
    proxy: {
      type: 5,
      host: hostOf(proxy),
      port: portOf(proxy),
      userId: decodeURIComponent(proxy.username),
      password: decodeURIComponent(proxy.password),
    },
  });
}
