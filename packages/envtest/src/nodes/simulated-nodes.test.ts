import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { isReady, Nodes, Pods } from '@kcm/core';
import { consistently, eventually, startCluster } from '../index.js';

let cluster;
beforeAll(async () => {
  cluster = await startCluster({ nodes: 3 });
});
afterAll(() => cluster?.stop());

async function setUp() {
  const namespace = await cluster.namespace();
  const { client } = cluster;
  const read = (name) => client.get(Pods, { namespace, name });
  return {
    namespace,
    read,
    make: (name, spec = {}, metadata = {}) =>
      client.create(Pods, {
        metadata: { namespace, name, ...metadata },
        spec: { containers: [{ name: 'app', image: 'app:1' }], ...spec },
      }),
    until: (name, check) => cluster.eventually(Pods, { namespace, name }, check),
    stays: (name, check) => consistently(async () => check(await read(name)), { forMs: 400 }),
    remove: (name) => client.delete(Pods, { namespace, name }),
    gone: (name) => eventually(async () => !(await read(name))),
    setStatus: (name, status) =>
      client.patch(
        Pods,
        { namespace, name },
        { status },
        { type: 'strategic', subresource: 'status' },
      ),
  };
}

/** A node that only pods with the returned spec can use. */
async function reserveNode(name, options = {}) {
  await cluster.nodes.add(name, { taints: [{ key: name, effect: 'NoSchedule' }], ...options });
  return {
    nodeSelector: { 'kubernetes.io/hostname': name },
    tolerations: [{ key: name, operator: 'Exists' }],
  };
}

const isUnbound = (pod) => !pod.spec.nodeName;

describe('simulated nodes', () => {
  it.concurrent('are ready, on loopback, in three zones', async () => {
    const names = cluster.nodes.names.slice(0, 3);
    const nodes = await Promise.all(names.map((name) => cluster.client.get(Nodes, { name })));
    expect(names).toEqual(['node-1', 'node-2', 'node-3']);
    expect(nodes.map(({ metadata }) => metadata.labels['topology.kubernetes.io/zone'])).toEqual([
      'zone-a',
      'zone-b',
      'zone-c',
    ]);
    expect(nodes.every(isReady)).toBe(true);
    expect(nodes[0].status.addresses).toEqual([{ type: 'InternalIP', address: '127.0.0.1' }]);
  });

  it.concurrent('spread pods, and run each at addresses of its own', async () => {
    const { make, until } = await setUp();
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    await Promise.all(
      names.map((name) => make(name, { initContainers: [{ name: 'i', image: 'i' }] })),
    );
    const pods = await Promise.all(names.map((name) => until(name, isReady)));
    expect(
      pods
        .map(({ spec }) => spec.nodeName.at(-1))
        .sort()
        .join(''),
    ).toBe('112233');
    expect(new Set(pods.flatMap(({ status }) => status.podIPs.map(({ ip }) => ip))).size).toBe(12);
    expect(pods[0].status).toMatchObject({
      phase: 'Running',
      startTime: expect.any(String),
      containerStatuses: [{ name: 'app', image: 'app:1', ready: true }],
      initContainerStatuses: [{ state: { terminated: { exitCode: 0 } } }],
    });
  });

  it.concurrent('can be held at each step', async () => {
    const { namespace, make, until, stays, remove, gone } = await setUp();
    const [bind, start, ready, finish] = ['bind', 'start', 'ready', 'finish'].map((step) =>
      cluster.nodes.hold(step, { namespace, labels: { slow: 'yes' } }),
    );
    await make('a', {}, { labels: { slow: 'yes' } });
    await make('quick');
    await until('quick', isReady);
    await stays('a', isUnbound);
    bind();
    await until('a', (pod) => !isUnbound(pod));
    await stays('a', ({ status }) => status.phase === 'Pending');
    start();
    await until('a', ({ status }) => status.phase === 'Running');
    await stays('a', (pod) => !isReady(pod));
    ready();
    await until('a', isReady);
    await remove('a');
    await stays('a', Boolean);
    finish();
    await gone('a');
  });

  it.concurrent('ask a filter again on request', async () => {
    const { namespace, make, until, stays } = await setUp();
    let isHeld = true;
    cluster.nodes.hold('bind', ({ metadata }) => metadata.namespace === namespace && isHeld);
    await make('a');
    await stays('a', isUnbound);
    isHeld = false;
    cluster.nodes.recheck();
    await until('a', isReady);
  });

  it.concurrent.each([
    { phase: 'Failed' },
    { phase: 'Succeeded' },
    { conditions: [{ type: 'Ready', status: 'False' }] },
  ])('leave alone the status %j that a test set', async (status) => {
    const { make, until, stays, setStatus } = await setUp();
    await make('a');
    await until('a', isReady);
    const { metadata } = await setStatus('a', status);
    await stays('a', (pod) => pod.metadata.resourceVersion === metadata.resourceVersion);
  });

  it.concurrent('wait for readiness gates', async () => {
    const { make, until, stays, setStatus } = await setUp();
    await make('a', { readinessGates: [{ conditionType: 'example.com/gate' }] });
    await until('a', ({ status }) => status.phase === 'Running');
    await stays('a', (pod) => !isReady(pod));
    await setStatus('a', { conditions: [{ type: 'example.com/gate', status: 'True' }] });
    await until('a', isReady);
  });

  it.concurrent('respect finalizers', async () => {
    const { make, until, stays, remove, gone } = await setUp();
    const { metadata } = await make('a', {}, { finalizers: ['example.com/keep'] });
    await until('a', isReady);
    await remove('a');
    await until('a', (pod) => pod.metadata.deletionGracePeriodSeconds === 0);
    await stays('a', Boolean);
    await cluster.client.patch(Pods, metadata, { metadata: { finalizers: null } });
    await gone('a');
  });

  it.concurrent('bind only to a node that fits, once there is one', async () => {
    const { make, until, stays } = await setUp();
    const spec = await reserveNode('cordoned', { unschedulable: true });
    await make('a', spec);
    await make('intolerant', { nodeSelector: spec.nodeSelector });
    await make('foreign', { schedulerName: 'another' });
    await stays('a', isUnbound);
    await cluster.client.patch(Nodes, { name: 'cordoned' }, { spec: { unschedulable: false } });
    expect((await until('a', isReady)).spec.nodeName).toBe('cordoned');
    await Promise.all([stays('intolerant', isUnbound), stays('foreign', isUnbound)]);
  });

  it.concurrent('do nothing while not ready, and leave pods behind when removed', async () => {
    const { make, until, stays, remove } = await setUp();
    await reserveNode('flaky');
    await cluster.nodes.setReady('flaky', false);
    await make('a', { nodeName: 'flaky' });
    await stays('a', ({ status }) => status.phase === 'Pending');
    await cluster.nodes.setReady('flaky', true);
    await until('a', isReady);
    await cluster.nodes.remove('flaky');
    await remove('a');
    await stays('a', Boolean);
    expect(await cluster.client.get(Nodes, { name: 'flaky' })).toBeUndefined();
  });

  it.concurrent('name what is wrong with a call', async () => {
    expect(() => cluster.nodes.hold('stop')).toThrow('use bind, start, ready, finish');
    expect(() => cluster.nodes.hold('bind', { app: 'web' })).toThrow('cannot filter on app');
    await expect(cluster.nodes.setReady('nowhere', true)).rejects.toThrow('no simulated node');
    await expect(cluster.nodes.add('node-1')).rejects.toThrow('already exists');
    expect(cluster.nodes.names).toContain('node-1');
  });
});
