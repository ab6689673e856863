import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { connect, createServer, type AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { ClusterHandle } from '../cluster-handle.js';
import { filesIn } from '../control-plane/apiserver-flags.js';
import type { Subject } from '../runs.js';

const HOST = '127.0.0.1';
const TIMEOUT_MS = 10_000;

/** The controllers of a shared cluster run in the global set-up's process, and waits fail in others. */
export async function serveDecisions(cluster: ClusterHandle): Promise<void> {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on('error', () => undefined);
    json(socket.iterator({ destroyOnReturn: false }))
      .then((subject) => socket.end(JSON.stringify(cluster.runs.lines(subject as Subject))))
      .catch(() => socket.destroy());
  });
  await once(server.listen(0, HOST).unref(), 'listening');
  cluster.defer(() => server.close());
  const { port } = server.address() as AddressInfo;
  await writeFile(filesIn(cluster.directory).explainPort, String(port));
}

export async function fetchDecisions(directory: string, subject: Subject): Promise<string[]> {
  const port = Number(await readFile(filesIn(directory).explainPort, 'utf8'));
  const socket = connect({ host: HOST, port, signal: AbortSignal.timeout(TIMEOUT_MS) });
  return (await json(socket.end(JSON.stringify(subject)))) as string[];
}
