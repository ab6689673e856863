import { readFile } from 'node:fs/promises';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { connect, Leases, Nodes, Pods } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { readMessages } from './descriptors.js';
import { fieldTable, TABLE_FILE } from './field-table.js';
import { storeProbe } from './probe.js';

const PROTOBUF = 'application/vnd.kubernetes.protobuf';
let cluster, proxy, clients, table, firstVersion;

beforeAll(async () => {
  cluster = await startCluster({ version: '1.34.3', nodes: 1 });
  proxy = await cluster.proxy({ kubeconfig: cluster.kubeconfig });
  clients = await Promise.all(
    ['application/json', PROTOBUF].map((contentType) =>
      connect({ kubeconfig: proxy.kubeconfig, env: {}, contentType }),
    ),
  );
  const spec = {
    containers: [
      {
        name: 'c',
        image: 'i',
        ports: [{ containerPort: 80 }],
        readinessProbe: { httpGet: { port: 80 } },
      },
    ],
  };
  const { metadata } = await cluster.client.create(Pods, {
    metadata: { namespace: 'default', name: 'real' },
    spec,
  });
  await cluster.eventually(
    Pods,
    metadata,
    ({ status }) => status.containerStatuses?.[0].ready === true,
  );
  firstVersion = (await cluster.client.list(Pods)).resourceVersion;
  const messages = await readMessages(cluster.binaries.kubectl);
  table = await fieldTable(cluster);
  for (const kind of ['Pod', 'Node', 'Lease']) {
    await storeProbe(cluster, messages, kind, 'small', { text: 'Ready', int: 300n, items: 1 });
    await storeProbe(cluster, messages, kind, 'negative', { text: 'ü😀', int: -7n, items: 2 });
  }
});

afterAll(async () => {
  for (const client of clients) client.close();
  await cluster.stop();
});

it('is what `npm run generate` would write', async () => {
  expect(await readFile(TABLE_FILE, 'utf8')).toBe(table);
});

const VIEWS = {
  'every field of a pod': Pods.select('metadata', 'spec', 'status'),
  'every field of a node': Nodes.select('metadata', 'spec', 'status'),
  'every field of a Lease': Leases.select('metadata', 'spec'),
  metadata: Pods.select('metadata.labels'),
  'filters, keys and inline structs': Pods.select(
    'metadata.labels[key]',
    'metadata.annotations[none]',
    'spec.volumes.csi.driver',
    'spec.containers.readinessProbe.httpGet',
    'status.conditions[type=Ready].status',
    'status.containerStatuses[name=c]',
  ),
};

it.each(Object.entries(VIEWS))(
  'lists the same from protobuf as from JSON: %s',
  async (_name, view) => {
    // The simulated node may still be writing to the probes, so compare two lists of one moment.
    const [json, protobuf] = await eventually(async () => {
      const lists = await Promise.all(clients.map((client) => client.list(view)));
      return lists[0].resourceVersion === lists[1].resourceVersion && lists;
    });
    expect(json.items.length).toBeGreaterThanOrEqual(3);
    expect(protobuf).toStrictEqual(json);
    expect(
      proxy.requests.slice(-2).filter(({ headers }) => headers.accept.startsWith(PROTOBUF)),
    ).toHaveLength(1);
  },
);

it('watches the same from both, wherever frames are split', async () => {
  const undo = proxy.inject({ verb: 'watch' }, { type: 'split', bytes: 997 });
  const [json, protobuf] = await Promise.all(
    clients.map(async (client) => {
      const stop = new AbortController();
      const events = [];
      const receive = (event) =>
        event.type !== 'BOOKMARK' && events.push(event) === 3 && stop.abort();
      await client
        .watch(
          VIEWS['every field of a pod'],
          { resourceVersion: firstVersion, signal: stop.signal },
          receive,
        )
        .catch(() => undefined);
      return events;
    }),
  );
  undo();
  expect(json).toHaveLength(3);
  expect(protobuf).toStrictEqual(json);
});

it('reads a refusal that comes as protobuf', async () => {
  const refusal = clients[1].list(Pods.select('spec.nodeName'), { fieldSelector: 'no.such=field' });
  await expect(refusal).rejects.toMatchObject({
    code: 400,
    reason: 'BadRequest',
    message: expect.stringContaining('no.such'),
  });
});

it('asks for JSON when a field is newer than the table', async () => {
  await clients[1].list(Pods.select('spec.fieldOfTheFuture'));
  expect(proxy.requests.at(-1).headers.accept).toBe('application/json');
});
