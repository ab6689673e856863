import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { PortTakenError } from './daemon.js';

/** Below the range that kernels hand out, so no outgoing connection takes a port during a restart. */
const PORTS = { from: 20_000, to: 32_000 };
const MOST_RACES = 5;
const MOST_PROBES = 100;

/** Calls `start` with a free port, and with another if someone else gets there first. */
export async function onFreePort(start: (port: number) => Promise<void>): Promise<void> {
  for (let races = 1; ; races++) {
    try {
      await start(await freePort());
      return;
    } catch (error) {
      if (!(error instanceof PortTakenError) || races === MOST_RACES) throw error;
    }
  }
}

/** A free port of 127.0.0.1, for a program that a test starts. Unlike one from `listen(0)`, the kernel gives it to nobody meanwhile. */
export async function freePort(): Promise<number> {
  for (let probes = 0; probes < MOST_PROBES; probes++) {
    const port = randomInt(PORTS.from, PORTS.to);
    if (await isFree(port)) return port;
  }
  throw new Error(`cannot listen on 127.0.0.1 at any port from ${PORTS.from} to ${PORTS.to}`);
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer().once('error', () => {
      resolve(false);
    });
    server.listen({ port, host: '127.0.0.1', exclusive: true }, () => {
      server.close(() => {
        resolve(true);
      });
    });
  });
}
