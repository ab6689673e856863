import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { NODE_ADDRESS } from '../nodes/node-object.js';
import type { KeyPair } from './pki.js';

const SIMULATED = 'This node is simulated and runs no container';

/** What the apiserver reaches when it dials a simulated node, for logs, exec or a forwarded port. */
export class KubeletEndpoint {
  readonly #server: Server;

  constructor({ cert, key }: KeyPair) {
    this.#server = createServer({ cert, key }, ({ url = '' }, response) => {
      // Logs succeed, so that a tool which collects them, as `helm test --logs` does, carries on.
      const isLog = url.startsWith('/containerLogs/');
      response.writeHead(isLog ? 200 : 501, { 'content-type': 'text/plain', connection: 'close' });
      response.end(`${SIMULATED}, so there is ${isLog ? 'no log' : 'nothing to connect to'}.\n`);
    });
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  async listen(): Promise<void> {
    await once(this.#server.listen(0, NODE_ADDRESS).unref(), 'listening');
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }
}
