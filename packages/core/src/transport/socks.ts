// Loaded only when it is needed. A bundle gives a dynamic import of `socks` itself no named exports.
import type { Socket } from 'node:net';
import { SocksClient } from 'socks';
import { hostOf, portOf } from './proxy-environment.js';

/** Asks the SOCKS5 proxy at the other end of `socket` to join it to `server`. */
export async function socksConnect(socket: Socket, proxy: URL, server: URL): Promise<void> {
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
