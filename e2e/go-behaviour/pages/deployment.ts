import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect } from '@jest/globals';
import { Deployments, MutatingWebhookConfigurations, ReplicaSets } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { deployments } from '../../parity/workloads.fixture.js';
import { page, stays } from '../page.js';

// The ReplicaSet controller belongs to another page, so these cases write what it would.
const { row } = page('deployment', { controllers: ['deployment'] });

async function editTemplatesIn({ cluster, namespace }) {
  const patch = btoa(
    JSON.stringify([{ op: 'add', path: '/spec/template/spec/hostname', value: 'edited' }]),
  );
  const server = createServer(cluster.tls, (incoming, reply) => {
    void json(incoming).then(({ apiVersion, kind, request: { uid } }) => {
      const response = { uid, allowed: true, patchType: 'JSONPatch', patch };
      reply.setHeader('content-type', 'application/json');
      reply.end(JSON.stringify({ apiVersion, kind, response }));
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  cluster.defer(() => server.close());
  const webhook = {
    name: 'edit.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: {
      url: `https://127.0.0.1:${server.address().port}/`,
      caBundle: btoa(cluster.tls.ca),
    },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [
      {
        apiGroups: ['apps'],
        apiVersions: ['v1'],
        operations: ['CREATE'],
        resources: ['replicasets'],
      },
    ],
  };
  await cluster.client.create(MutatingWebhookConfigurations, {
    metadata: { name: namespace },
    webhooks: [webhook],
  });
}

row('A ReplicaSet whose template admission edits', async (scene) => {
  const { at, deploy, list } = deployments(scene);
  await editTemplatesIn(scene);
  // The apiserver takes a moment to hear of a webhook.
  await stays(() => list(ReplicaSets), []);
  await deploy({ replicas: 0 });
  await eventually(async () => (await list(ReplicaSets)).length >= 8);
  await scene.cluster.client.delete(Deployments, at);
});

row('A stale desired-replicas annotation', async (scene) => {
  const { deploy, sets, sizes, sizesWhen, setImage, when } = deployments(scene);
  await deploy({ replicas: 2, strategy: { type: 'Recreate' } });
  await sizesWhen({ 'app:1': 2 });
  const annotations = { 'deployment.kubernetes.io/desired-replicas': '7' };
  await scene.cluster.client.patch(ReplicaSets, (await sets())['app:1'].metadata, {
    metadata: { annotations },
  });
  await stays(sizes, { 'app:1': 2 });
  await setImage('app:2');
  await when(() => true);
  await stays(sizes, { 'app:1': 2 });
});

row('The ReplicaSets of a Deployment that is being deleted', async (scene) => {
  const { at, deploy, sets, sizesWhen, change } = deployments(scene);
  await deploy({ replicas: 0 }, { finalizers: ['example.com/hold'] });
  await sizesWhen({ 'app:1': 0 });
  await scene.cluster.client.delete(Deployments, at);
  await change({}, { annotations: { late: 'yes' } });
  await eventually(async () =>
    expect((await sets())['app:1'].metadata.annotations.late).toBe('yes'),
  );
});
