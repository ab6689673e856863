import { once } from 'node:events';
import { createServer } from 'node:https';
import { expect } from '@jest/globals';
import { APIServices, ConfigMaps, Jobs, Namespaces, Services } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';

const GROUP = 'terse.example.com';
const apiVersion = `${GROUP}/v1`;

/** An API with no objects, which says so in as few words as Go's client accepts. */
async function serveTersely(cluster) {
  const verbs = ['get', 'list', 'watch', 'delete', 'deletecollection'];
  const resources = [{ name: 'notes', singularName: '', kind: 'Note', namespaced: true, verbs }];
  const server = createServer(cluster.tls, ({ url }, reply) => {
    const { pathname, searchParams } = new URL(url, 'https://localhost');
    const answer = (code, body) =>
      reply.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (searchParams.has('watch')) {
      reply.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    } else if (pathname === `/apis/${apiVersion}`) {
      answer(200, {
        apiVersion: 'v1',
        kind: 'APIResourceList',
        groupVersion: apiVersion,
        resources,
      });
    } else if (pathname.endsWith('/notes')) {
      answer(200, { apiVersion, kind: 'NoteList', metadata: { resourceVersion: '1' } });
    } else {
      answer(404, {
        apiVersion: 'v1',
        kind: 'Status',
        status: 'Failure',
        reason: 'NotFound',
        code: 404,
      });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cluster.defer(() => server.close().closeAllConnections());
  const at = { namespace: 'default', name: 'terse' };
  const spec = { type: 'ExternalName', externalName: 'localhost' };
  await cluster.client.create(Services, { metadata: at, spec });
  await register(cluster, GROUP, { ...at, port: server.address().port });
  await eventually(async () =>
    (await cluster.client.discover()).resources.some(({ group }) => group === GROUP),
  );
}

function register({ client }, group, service) {
  const rest = { groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true };
  const spec = { group, version: 'v1', service, ...rest };
  return client.create(APIServices, { metadata: { name: `v1.${group}` }, spec });
}

const { scenario } = parity({
  controllers: ['garbage-collector-controller', 'namespace-controller'],
  prepare: serveTersely,
});

const goes = ({ client }, view, at) => eventually(async () => !(await client.get(view, at)));

scenario('an empty list without items holds up no namespace', async ({ cluster, namespace }) => {
  await cluster.client.delete(Namespaces, { name: namespace });
  await goes(cluster, Namespaces, { name: namespace });
});

scenario('an owner whose 404 has no details is gone', async ({ cluster, namespace }) => {
  const ownerReferences = [{ apiVersion, kind: 'Note', name: 'nobody', uid: 'no-such-uid' }];
  const metadata = { namespace, name: 'dependent', ownerReferences };
  await cluster.client.create(ConfigMaps, { metadata });
  await goes(cluster, ConfigMaps, metadata);
});

scenario(
  'a Job is deleted, and its dependents orphaned, while an API is down',
  async ({ cluster, namespace }) => {
    const { client } = cluster;
    const down = await register(cluster, 'down.example.com', { namespace, name: 'none' });
    await eventually(async () => (await client.discover()).failed.length > 0);
    const pod = { restartPolicy: 'Never', containers: [{ name: 'main', image: 'pause' }] };
    const at = { namespace, name: 'job' };
    const job = await client.create(Jobs, { metadata: at, spec: { template: { spec: pod } } });
    const owner = { apiVersion: Jobs.apiVersion, kind: 'Job', name: 'job', uid: job.metadata.uid };
    await client.create(ConfigMaps, { metadata: { ...at, ownerReferences: [owner] } });
    // Go trusts its watches. Once this has gone, they have shown the other ConfigMap too.
    const nobody = { ...owner, name: 'nobody', uid: 'no-such-uid' };
    const marker = { namespace, name: 'marker', ownerReferences: [nobody] };
    await client.create(ConfigMaps, { metadata: marker });
    await goes(cluster, ConfigMaps, marker);

    await client.delete(Jobs, at, { propagationPolicy: 'Orphan' });
    await goes(cluster, Jobs, at);
    expect((await client.get(ConfigMaps, at)).metadata).not.toHaveProperty('ownerReferences');
    await client.delete(APIServices, down.metadata);
    await eventually(async () => (await client.discover()).failed.length === 0);
  },
  { alone: true },
);
