import { expect } from '@jest/globals';
import {
  ConfigMaps,
  Deployments,
  EndpointSlices,
  HorizontalPodAutoscalers,
  Nodes,
  ServiceAccounts,
  VolumeAttachments,
} from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { service, workload } from './program.fixture.js';

/** A CSI volume and the claim that is bound to it, both named after the namespace. */
async function addVolume(cluster, namespace) {
  const name = namespace;
  const [accessModes, capacity] = [['ReadWriteOnce'], { storage: '1Gi' }];
  const [claim] = await cluster.apply(
    [
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
        spec: { accessModes, resources: { requests: capacity }, volumeName: name },
      },
    ],
    { namespace },
  );
  const spec = {
    accessModes,
    capacity,
    csi: { driver: 'disk.example.com', volumeHandle: name },
    claimRef: { namespace, name, uid: claim.metadata.uid },
  };
  await cluster.apply([{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec }]);
  await cluster.kubectl(
    'patch',
    'pvc',
    name,
    '-n',
    namespace,
    '--subresource=status',
    '-p',
    '{"status":{"phase":"Bound"}}',
  );
}

/** Gives each controller something to do in a new namespace, and waits until they have done it. */
export async function populate(cluster) {
  const namespace = await cluster.namespace();
  const { client } = cluster;
  await addVolume(cluster, namespace);
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: namespace } }];
  const autoscaler = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'web' },
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
      minReplicas: 2,
      maxReplicas: 3,
    },
  };
  await cluster.apply(
    [
      workload('Deployment', 'web', 1),
      workload('Deployment', 'db', 1, { volumes }),
      service('web'),
      autoscaler,
    ],
    { namespace },
  );

  const attachment = await eventually(async () => {
    const { items } = await client.list(VolumeAttachments);
    return items.find(({ spec }) => spec.source.persistentVolumeName === namespace) ?? false;
  });
  await client.patch(
    VolumeAttachments,
    attachment.metadata,
    { status: { attached: true } },
    { subresource: 'status' },
  );
  await cluster.eventually(Nodes, { name: attachment.spec.nodeName }, ({ status }) =>
    JSON.stringify(status.volumesAttached).includes(namespace),
  );
  await cluster.eventually(
    Deployments,
    { namespace, name: 'web' },
    ({ status }) => status.availableReplicas === 2,
  );
  await cluster.eventually(
    Deployments,
    { namespace, name: 'db' },
    ({ status }) => status.availableReplicas === 1,
  );
  await cluster.eventually(
    HorizontalPodAutoscalers,
    { namespace, name: 'web' },
    ({ status }) => status.desiredReplicas === 2,
  );
  await cluster.eventually(ServiceAccounts, { namespace, name: 'default' });
  await cluster.eventually(ConfigMaps, { namespace, name: 'kube-root-ca.crt' });
  await eventually(async () => {
    const { items } = await client.list(EndpointSlices, { namespace });
    expect(
      items.flatMap(({ endpoints }) => endpoints ?? []).map(({ conditions }) => conditions.ready),
    ).toEqual([true, true]);
  });
  return namespace;
}

/** Rolls, orphans, adopts and deletes what `populate` made, until nothing is left. */
export async function dismantle(cluster, namespace, managerOutput) {
  const kubectl = (...args) => cluster.kubectl('-n', namespace, ...args);
  await kubectl('set', 'image', 'deployment/web', 'app=app:2');
  await kubectl('rollout', 'status', 'deployment/web', '--timeout=60s');
  await kubectl('delete', 'deployment/web', '--cascade=orphan', '--timeout=60s');
  await cluster.apply([workload('Deployment', 'web', 2)], { namespace });
  await kubectl('rollout', 'status', 'deployment/web', '--timeout=60s');
  await kubectl(
    'delete',
    'deployment/web',
    'deployment/db',
    '--cascade=foreground',
    '--timeout=60s',
  );
  await eventually(async () =>
    expect((await cluster.client.list(VolumeAttachments)).items).toEqual([]),
  );
  const last = [`namespace/${namespace}`, `pv/${namespace}`];
  await kubectl('delete', ...last, '--wait=false');
  await eventually(
    async () => expect(await kubectl('get', ...last, '--ignore-not-found', '-o=yaml')).toBe(''),
    { explain: managerOutput },
  );
}
