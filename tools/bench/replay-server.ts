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
import { Pods, ServiceAccounts, type Lease } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { annotate, podsOf } from './exercises.js';
import { PROTOBUF, Recording } from './recording.js';
import type { Stage } from './stage.js';
import { ORIGINAL } from './workload.js';

const REPLAYED =
  /^(\/api\/v1|\/apis\/[^/]+\/v1)\/(pods|services|replicasets|deployments|endpoints|endpointslices)$/;

/** Serves any number of copies of the original application, and passes every other read to the apiserver. */
export class ReplayServer {
  longestLeaseGapMs = 0;
  writes = 0;
  #renewedAt?: number;
  #podWatch?: Http2ServerResponse;
  readonly #apiserver: ClientHttp2Session;
  readonly #recordings = new Map<string, Promise<Recording>>();

  constructor(
    private readonly stage: Stage,
    private readonly token: string,
    private readonly apps: number,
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
    const kubeconfig = join(cluster.directory, `replay-${this.apps}.kubeconfig`);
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
    for (let app = 0; app < this.apps; app++) {
      if (!watch.write(recording.modifications(app))) await once(watch, 'drain');
    }
  }

  async #serve(incoming: Http2ServerRequest, reply: Http2ServerResponse): Promise<void> {
    const { pathname, searchParams: query } = new URL(incoming.url, 'https://replay');
    const [, root, plural] = REPLAYED.exec(pathname) ?? [];
    const accept = incoming.headers.accept ?? '';
    if (!root || !plural) {
      await (incoming.method === 'GET'
        ? this.#forward(incoming, reply)
        : this.#write(incoming, reply));
      return;
    }
    const recorded = this.#recordings.get(plural) ?? this.#record(root, plural, accept);
    this.#recordings.set(plural, recorded);
    const recording = await recorded;
    reply.writeHead(200, { 'content-type': recording.contentType });
    if (!query.has('watch'))
      reply.end(
        recording.page(Number(query.get('continue')), this.apps, Number(query.get('limit'))),
      );
    else if (plural === 'pods') this.#podWatch = reply;
  }

  async #forward({ url, headers }: Http2ServerRequest, reply: Http2ServerResponse): Promise<void> {
    const { status, contentType, body } = await this.#get(url, headers.accept ?? '');
    reply.once('close', () => body.destroy());
    body.pipe(reply.writeHead(status, { 'content-type': contentType }));
  }

  /** The Lease is answered here, so that a gap between renewals is the manager's own. Nothing else may be written. */
  async #write(incoming: Http2ServerRequest, reply: Http2ServerResponse): Promise<void> {
    const now = performance.now();
    if (!incoming.url.includes('/leases')) {
      this.writes++;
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
      `${root}/namespaces/${ORIGINAL.namespace}/${plural}`,
      accept,
    );
    const list = await buffer(body);
    const { resourceVersion } = await this.stage.client.list(Pods.select(), { limit: 1 });
    return new Recording(contentType, list, resourceVersion);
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

export async function adminToken({ client, cluster }: Stage): Promise<string> {
  await client.create(ServiceAccounts, { metadata: { namespace: 'default', name: 'replay' } });
  await cluster.kubectl(
    'create',
    'clusterrolebinding',
    'replay',
    '--clusterrole=cluster-admin',
    '--serviceaccount=default:replay',
  );
  return (await cluster.kubectl('create', 'token', 'replay')).trim();
}
