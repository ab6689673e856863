import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import { request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Pods, ServiceAccounts } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { annotate, podsOf } from './exercises.js';
import { PROTOBUF, Recording } from './recording.js';
import type { Stage } from './stage.js';
import { ORIGINAL } from './workload.js';

const REPLAYED =
  /^(\/api\/v1|\/apis\/[^/]+\/v1)\/(pods|services|replicasets|deployments|endpointslices)$/;

/** Serves any number of copies of the original application, and passes every other request to the apiserver. */
export class ReplayServer {
  longestLeaseGapMs = 0;
  writes = 0;
  #renewedAt?: number;
  #podWatch?: Http2ServerResponse;
  readonly #recordings = new Map<string, Promise<Recording>>();

  constructor(
    private readonly stage: Stage,
    private readonly token: string,
    private readonly apps: number,
  ) {}

  /** Resolves to a kubeconfig that leads here. */
  async listen(): Promise<string> {
    const { cluster } = this.stage;
    const server = createSecureServer(
      { ...cluster.tls, maxSessionMemory: 1000 },
      (incoming, reply) => {
        this.#serve(incoming, reply).catch(() => reply.destroy());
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
      this.#count(incoming);
      const answer = await this.#ask(incoming.method, incoming.url, accept, await buffer(incoming));
      reply.once('close', () => answer.destroy());
      answer.pipe(
        reply.writeHead(answer.statusCode ?? 502, {
          'content-type': answer.headers['content-type'],
        }),
      );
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

  #count({ method, url }: Http2ServerRequest): void {
    if (method === 'GET') return;
    const now = performance.now();
    if (!url.includes('/leases')) this.writes++;
    else {
      this.longestLeaseGapMs = Math.max(this.longestLeaseGapMs, now - (this.#renewedAt ?? now));
      this.#renewedAt = now;
    }
  }

  async #record(root: string, plural: string, accept: string): Promise<Recording> {
    const answer = await this.#ask(
      'GET',
      `${root}/namespaces/${ORIGINAL.namespace}/${plural}`,
      accept,
    );
    const { resourceVersion } = await this.stage.client.list(Pods.select(), { limit: 1 });
    return new Recording(
      answer.headers['content-type'] ?? '',
      await buffer(answer),
      resourceVersion,
    );
  }

  #ask(method: string, path: string, accept: string, body?: Buffer): Promise<IncomingMessage> {
    const { server, tls } = this.stage.cluster;
    const headers = {
      accept,
      authorization: `Bearer ${this.token}`,
      'content-type': 'application/json',
      'content-length': body?.length ?? 0,
    };
    return new Promise((resolve, reject) => {
      request(server, { method, path, headers, ca: tls.ca }, resolve).on('error', reject).end(body);
    });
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
