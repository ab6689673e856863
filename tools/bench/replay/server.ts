import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import {
  connect,
  createSecureServer,
  type ClientHttp2Session,
  type ClientHttp2Stream,
  type Http2ServerRequest,
  type Http2ServerResponse,
} from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { DaemonSets, Pods, type Lease } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { annotate, podsOf } from '../exercises.js';
import type { Copy } from './original.js';
import { PROTOBUF, Recording } from './recording.js';
import type { Stage } from '../stage.js';
import { ORIGINAL } from '../workload.js';

const COPIED = [
  'nodes|pods|services|endpoints|endpointslices',
  'replicasets|deployments|jobs|persistentvolumes|persistentvolumeclaims',
].join('|');
const REPLAYED = new RegExp(`^(/api/v1|/apis/[^/]+/v1)/(${COPIED})$`);
/** It holds the stage's own pods, and the apiserver's Service. */
const NOT_DEFAULT = `fieldSelector=${encodeURIComponent('metadata.namespace!=default')}`;

/** Serves any number of copies of the original node, and passes every other read to the apiserver. */
export class ReplayServer {
  longestLeaseGapMs = 0;
  readonly writes: string[] = [];
  #renewedAt?: number;
  #podWatch?: Http2ServerResponse;
  readonly #apiserver: ClientHttp2Session;
  readonly #recordings = new Map<string, Promise<Recording>>();

  constructor(
    private readonly stage: Stage,
    private readonly token: string,
    private readonly nodes: number,
    private readonly copy: Copy,
  ) {
    this.#apiserver = connect(stage.cluster.server, { ca: stage.cluster.tls.ca });
    stage.cluster.defer(() => {
      setImmediate(() => {
        this.#apiserver.destroy();
      });
    });
  }

  /** Resolves to a kubeconfig that leads here. */
  async listen(): Promise<string> {
    const { cluster } = this.stage;
    const server = createSecureServer(
      { ...cluster.tls, maxSessionMemory: 1000 },
      (incoming, reply) => {
        this.#serve(incoming, reply).catch(() => setImmediate(() => reply.destroy()));
      },
    );
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    cluster.defer(() => server.close());
    const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const kubeconfig = join(cluster.directory, `replay-${this.nodes}.kubeconfig`);
    await writeFile(
      kubeconfig,
      (await readFile(cluster.kubeconfig, 'utf8')).replace(cluster.server, url),
    );
    return kubeconfig;
  }

  /** Sends an update that concerns no controller for every pod, as fast as the manager takes them. */
  async updateEveryPod(): Promise<void> {
    await annotate(this.stage, await podsOf(this.stage, [ORIGINAL]));
    const recording = await this.#record('/api/v1', 'pods', PROTOBUF);
    const watch = await eventually(() => this.#podWatch ?? false);
    for (let node = 0; node < this.nodes; node++) {
      if (!watch.write(recording.modifications(node))) await once(watch, 'drain');
    }
  }

  async #serve(incoming: Http2ServerRequest, reply: Http2ServerResponse): Promise<void> {
    const { pathname, searchParams: query } = new URL(incoming.url, 'https://replay');
    const [, root, plural] = REPLAYED.exec(pathname) ?? [];
    const accept = incoming.headers.accept ?? '';
    if (pathname.endsWith('/daemonsets') && !query.has('watch')) {
      await this.#listDaemonSets(reply);
      return;
    }
    if (!root || !plural) {
      await (incoming.method === 'GET'
        ? this.#forward(incoming, reply)
        : this.#write(incoming, reply));
      return;
    }
    const recorded = this.#recordings.get(plural + accept) ?? this.#record(root, plural, accept);
    this.#recordings.set(plural + accept, recorded);
    const recording = await recorded;
    reply.writeHead(200, { 'content-type': recording.contentType });
    if (!query.has('watch'))
      reply.end(
        recording.page(Number(query.get('continue')), this.nodes, Number(query.get('limit'))),
      );
    else if (plural === 'pods') this.#podWatch = reply;
  }

  /** There is one of each, with a pod on every node. */
  async #listDaemonSets(reply: Http2ServerResponse): Promise<void> {
    const { items, resourceVersion } = await this.stage.client.list(DaemonSets);
    const counts = {
      currentNumberScheduled: this.nodes,
      desiredNumberScheduled: this.nodes,
      updatedNumberScheduled: this.nodes,
      numberReady: this.nodes,
      numberAvailable: this.nodes,
    };
    const sets = items.map((set) => ({ ...set, status: { ...set.status, ...counts } }));
    reply.writeHead(200, { 'content-type': 'application/json' });
    reply.end(JSON.stringify({ metadata: { resourceVersion }, items: sets }));
  }

  async #forward({ url, headers }: Http2ServerRequest, reply: Http2ServerResponse): Promise<void> {
    const { status, contentType, body } = await this.#get(url, headers.accept ?? '');
    reply.once('close', () => body.destroy());
    body.pipe(reply.writeHead(status, { 'content-type': contentType }));
  }

  /** The Lease is answered here, so that a gap between renewals is the manager's own. Only events may be written besides. */
  async #write(incoming: Http2ServerRequest, reply: Http2ServerResponse): Promise<void> {
    const now = performance.now();
    if (incoming.url.includes('/events')) {
      reply.writeHead(201, { 'content-type': 'application/json' }).end(await buffer(incoming));
      return;
    }
    if (!incoming.url.includes('/leases')) {
      this.writes.push(`${incoming.method} ${incoming.url}`);
      reply.writeHead(403).end();
      return;
    }
    this.longestLeaseGapMs = Math.max(this.longestLeaseGapMs, now - (this.#renewedAt ?? now));
    this.#renewedAt = now;
    const lease = (await json(incoming)) as Lease;
    reply.end(JSON.stringify({ ...lease, metadata: { ...lease.metadata, resourceVersion: '1' } }));
  }

  async #record(root: string, plural: string, accept: string): Promise<Recording> {
    const { contentType, body } = await this.#get(
      `${root}/${plural}?${['nodes', 'persistentvolumes'].includes(plural) ? '' : NOT_DEFAULT}`,
      accept,
    );
    const list = await buffer(body);
    const { resourceVersion } = await this.stage.client.list(Pods.select(), { limit: 1 });
    return new Recording(contentType, list, resourceVersion, this.copy);
  }

  async #get(
    path: string,
    accept: string,
  ): Promise<{ status: number; contentType: string; body: ClientHttp2Stream }> {
    const body = this.#apiserver.request({
      ':path': path,
      accept,
      authorization: `Bearer ${this.token}`,
    });
    const [headers] = (await once(body, 'response')) as [Record<string, string>];
    body.on('error', () => undefined);
    return { status: Number(headers[':status']), contentType: headers['content-type'] ?? '', body };
  }
}
