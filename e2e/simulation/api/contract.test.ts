import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, expect, test } from '@jest/globals';
import { connect, Deployments, Namespaces, Nodes, Pods } from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { CONTRACT, transcriptOf } from './contract.fixture.js';
import { parseRequest } from './request.js';
import { ApiServer } from './server.js';

const model = new ApiServer([Pods, Nodes, Deployments]);
const listener = createServer((incoming, response) => {
  void text(incoming).then((body) => {
    const { method = '', url: path = '', headers } = incoming;
    const request = parseRequest({ method, path, headers, body: body || undefined });
    response.setHeader('content-type', 'application/json');
    if (request.isWatch) {
      const send = (line) => void response.write(line);
      response.once(
        'close',
        model.watch(request, send, () => response.end()),
      );
    } else {
      const answer = model.answer(request);
      response.writeHead(answer.code).end(answer.text);
    }
  });
});
await once(listener.listen(0, '127.0.0.1'), 'listening');
const server = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
const modelClient = await connect({ kubeconfig: { server, user: {} } });
const cluster = await startCluster({ admission: ['StorageObjectInUseProtection'] });

afterAll(async () => {
  modelClient.close();
  listener.close().closeAllConnections();
  await cluster.stop();
});

test.each(Object.keys(CONTRACT))('the model and the apiserver agree on %s', async (name) => {
  const namespace = await cluster.namespace();
  await modelClient.create(Namespaces, { metadata: { name: namespace, generateName: 'test-' } });
  const real = await transcriptOf(CONTRACT[name], cluster.client, namespace);
  expect(real.length).toBeGreaterThan(1);
  expect(await transcriptOf(CONTRACT[name], modelClient, namespace)).toEqual(real);
});

test('the model discovers its kinds as the apiserver does', async () => {
  const named = async (client) =>
    (await client.discover()).resources.map((one) =>
      [one.id, one.apiVersion, one.kind, one.namespaced, one.verbs].join(' '),
    );
  const shown = await named(modelClient);
  expect(shown).toHaveLength(3);
  expect(await named(cluster.client)).toEqual(expect.arrayContaining(shown));
});
