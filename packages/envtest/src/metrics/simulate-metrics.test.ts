import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { controllerReference, Deployments, Nodes, Pods, ReplicaSets } from '@kcm/core';
import { startCluster, type Cluster } from '../cluster.js';
import { consistently, eventually } from '../eventually.js';
import { LOAD_ANNOTATION } from './load.js';
import { simulateMetrics, type SimulatedMetrics } from './simulate-metrics.js';

let cluster: Cluster;
let metrics: SimulatedMetrics;

beforeAll(async () => {
  cluster = await startCluster();
  metrics = await simulateMetrics(cluster);
});
afterAll(() => cluster.stop());

const labels = { app: 'web' };
const containers = ['app', 'proxy'].map((name) => ({ name, image: 'x' }));

async function makePod(
  namespace: string,
  name: string,
  { owner, phase = 'Running', nodeName } = {},
) {
  const ownerReferences = owner && [controllerReference(ReplicaSets, owner)];
  const metadata = { namespace, name, labels, ownerReferences };
  await cluster.client.create(Pods, { metadata, spec: { containers, nodeName } });
  await cluster.client.patch(Pods, metadata, { status: { phase } }, { subresource: 'status' });
}

const annotate = (namespace: string, object: string, load: string) =>
  cluster.kubectl('-n', namespace, 'annotate', '--overwrite', object, `${LOAD_ANNOTATION}=${load}`);

const rows = async (...args: string[]) =>
  (await cluster.kubectl(...args, '--no-headers'))
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/));

async function read(api: string, namespace: string, path: string, query = {}) {
  const answer = await cluster.client.getPath(`/apis/${api}/namespaces/${namespace}/${path}`, {
    query,
  });
  return (answer as { items: Record<string, unknown>[] }).items;
}
const values = async (...args: Parameters<typeof read>) =>
  (await read(...args)).map(({ value }) => value);

const RESOURCE = 'metrics.k8s.io/v1beta1';
const CUSTOM = 'custom.metrics.k8s.io/v1beta2';
const EXTERNAL = 'external.metrics.k8s.io/v1beta1';

it("shares a Deployment's load among the running pods of all its ReplicaSets, for kubectl top", async () => {
  const namespace = await cluster.namespace();
  const spec = {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers } },
  };
  const web = await cluster.client.create(Deployments, {
    metadata: { namespace, name: 'web' },
    spec,
  });
  const ownerReferences = [controllerReference(Deployments, web)];
  const annotations = { [LOAD_ANNOTATION]: 'cpu=99' };
  const [older, newer] = await Promise.all(
    ['older', 'newer'].map((name) =>
      cluster.client.create(ReplicaSets, {
        metadata: { namespace, name, ownerReferences, annotations },
        spec,
      }),
    ),
  );
  const allocatable = { cpu: '4', memory: '8Gi' };
  await cluster.client.create(Nodes, { metadata: { name: 'node' }, status: { allocatable } });
  await makePod(namespace, 'a', { owner: older, nodeName: 'node' });
  await makePod(namespace, 'b', { owner: newer, nodeName: 'node' });
  await makePod(namespace, 'pending', { owner: newer, phase: 'Pending' });
  await makePod(namespace, 'idle');
  await annotate(namespace, 'deployment/web', 'cpu=1, memory=1Gi,requests=50');
  await metrics.refresh();

  expect(await rows('top', 'pods', '-n', namespace)).toEqual([
    ['a', '500m', '512Mi'],
    ['b', '500m', '512Mi'],
    ['idle', '1m', '16Mi'],
  ]);
  expect(await rows('top', 'nodes')).toEqual([['node', '1000m', '25%', '1024Mi', '12%']]);
  expect(await values(CUSTOM, namespace, 'pods/*/requests')).toEqual(['25', '25']);
  expect(await values(CUSTOM, namespace, 'deployments.apps/web/requests')).toEqual(['50']);

  await annotate(namespace, 'pod/a', 'cpu=2');
  await metrics.refresh();
  expect(await rows('top', 'pod', 'a', '-n', namespace)).toEqual([['a', '2000m', '512Mi']]);
});

it('serves the readings that a test sets, exactly as given', async () => {
  const namespace = await cluster.namespace();
  for (const name of ['none', 'twice']) await makePod(namespace, name);
  await metrics.refresh();
  const usage = {
    containers: { app: { cpu: '1e3' } },
    timestamp: '2020-01-01T00:00:00Z',
    window: '7s',
  };
  metrics.setUsage({ namespace, name: 'none' }, []);
  metrics.setUsage({ namespace, name: 'twice' }, [usage, usage]);
  const served = {
    ...usage,
    metadata: { name: 'twice' },
    containers: [{ name: 'app', usage: { cpu: '1e3' } }],
  };
  expect(await read(RESOURCE, namespace, 'pods')).toMatchObject([served, served]);
  expect(await read(RESOURCE, namespace, 'pods', { labelSelector: 'app!=web' })).toEqual([]);

  metrics.setUsage({ namespace, name: 'twice' }, undefined);
  expect(await read(RESOURCE, namespace, 'pods')).toHaveLength(1);
});

it('picks custom and external series by selector, in both versions of the custom API', async () => {
  const namespace = await cluster.namespace();
  for (const [verb, value] of [
    ['get', '1'],
    ['put', '2'],
  ]) {
    const series = { namespace, metric: 'hits', labels: { verb } };
    metrics.setCustom({ ...series, resource: 'services', name: 'web' }, value);
    metrics.setExternal(series, value);
  }
  const path = 'services/web/hits';
  const query = { metricLabelSelector: 'verb=put' };
  expect(await read(CUSTOM, namespace, path, query)).toMatchObject([
    { describedObject: { kind: 'Service', name: 'web' }, metric: { name: 'hits' }, value: '2' },
  ]);
  expect(await read('custom.metrics.k8s.io/v1beta1', namespace, path, query)).toMatchObject([
    { metricName: 'hits', value: '2' },
  ]);
  expect(await values(EXTERNAL, namespace, 'hits')).toEqual(['1', '2']);
  expect(await values(EXTERNAL, namespace, 'hits', { labelSelector: 'verb=get' })).toEqual(['1']);
  await expect(read(CUSTOM, namespace, 'services/web/other')).rejects.toMatchObject({ code: 404 });
  await expect(read(EXTERNAL, namespace, 'hits', { labelSelector: '((' })).rejects.toMatchObject({
    code: 400,
  });
});

it("takes external metrics from a Namespace's annotation, and names a misspelled one", async () => {
  const namespace = await cluster.namespace();
  await annotate(namespace, `namespace/${namespace}`, 'queue=30');
  await metrics.refresh();
  expect(await values(EXTERNAL, namespace, 'queue')).toEqual(['30']);
  expect(await values(CUSTOM, namespace, 'metrics/queue')).toEqual(['30']);

  await annotate(namespace, `namespace/${namespace}`, 'queue=lots');
  await metrics.refresh();
  await expect(read(EXTERNAL, namespace, 'queue')).rejects.toThrow(
    '"queue=lots" is not like cpu=500m',
  );
});

it('makes one API hang or fail until that is undone', async () => {
  const failing = metrics.fail('resource', 500);
  const hanging = metrics.hang('external');
  let isAnswered = false;
  const held = read(EXTERNAL, 'default', 'queue').finally(() => (isAnswered = true));
  await eventually(() => hanging.hits === 1);
  await expect(read(RESOURCE, 'default', 'pods')).rejects.toMatchObject({ code: 500 });
  expect(await read(CUSTOM, 'default', 'pods/*/requests')).toEqual([]);
  await consistently(() => !isAnswered, { forMs: 200 });

  failing();
  hanging();
  expect(await held).toEqual([]);
  expect(await read(RESOURCE, 'default', 'pods')).toEqual([]);
});
