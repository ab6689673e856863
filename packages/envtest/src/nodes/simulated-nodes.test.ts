import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { isReady, Leases, Nodes, Pods } from '@kcm/core';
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

  it.concurrent('end pods with chosen exit codes', async () => {
    const { namespace, make, until } = await setUp();
    const containers = ['app', 'side'].map((name) => ({ name, image: name }));
    const annotations = { 'envtest.kcm.io/behaviour': 'exitCode=0, after=300ms' };
    await make('good', { restartPolicy: 'OnFailure' }, { annotations });
    await make('bad', { restartPolicy: 'Never', containers });
    await until('bad', isReady);
    cluster.nodes.behave({ exitCode: { side: 42 } }, { namespace, name: 'bad' });
    const { status } = await until('bad', (pod) => pod.status.phase === 'Failed');
    expect(status.containerStatuses.map(({ state }) => state.terminated.exitCode)).toEqual([0, 42]);
    await until('good', (pod) => pod.status.phase === 'Succeeded' && !isReady(pod));
  });

  it.concurrent('crash a pod that restarts, and let it recover', async () => {
    const { namespace, make, until, stays } = await setUp();
    const undo = cluster.nodes.behave({ exitCode: 1, restarts: 3 }, { namespace });
    const restartsOf = (pod) => pod.status.containerStatuses?.[0].restartCount;
    await make('a');
    const { status } = await until('a', (pod) => restartsOf(pod) === 3);
    expect(status.containerStatuses[0]).toMatchObject({
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated: { exitCode: 1 } },
    });
    await stays('a', (pod) => !isReady(pod) && restartsOf(pod) === 3);
    undo();
    await until('a', isReady);
    await cluster.nodes.exit({ namespace, name: 'a' }, 2);
    await until('a', (pod) => isReady(pod) && restartsOf(pod) === 4);
  });

  it.concurrent('keep a pod waiting, or reject it', async () => {
    const { namespace, make, until } = await setUp();
    const undo = cluster.nodes.behave({ waiting: 'ImagePullBackOff' }, { namespace });
    cluster.nodes.behave({ rejected: 'OutOfcpu' }, { namespace, name: 'b' });
    await Promise.all([make('a'), make('b')]);
    expect((await until('a', ({ status }) => Boolean(status.startTime))).status).toMatchObject({
      phase: 'Pending',
      containerStatuses: [{ started: false, state: { waiting: { reason: 'ImagePullBackOff' } } }],
    });
    await until('b', ({ status }) => status.phase === 'Failed' && status.reason === 'OutOfcpu');
    undo();
    await until('a', isReady);
  });

  it.concurrent("give a Job's deleted pod its last phase", async () => {
    const { make, until, remove } = await setUp();
    await make('a', {}, { finalizers: ['batch.kubernetes.io/job-tracking'] });
    await until('a', isReady);
    await remove('a');
    await until('a', ({ status }) => status.phase === 'Failed');
  });

  it.concurrent.each([
    [0, 'Succeeded'],
    [137, 'Failed'],
  ])('have any deleted pod exit with %d, if asked', async (exitCodeOnDelete, phase) => {
    const { namespace, make, until, remove } = await setUp();
    cluster.nodes.behave({ exitCodeOnDelete }, { namespace });
    await make('a', {}, { finalizers: ['example.com/keep'] });
    await until('a', isReady);
    await remove('a');
    await until('a', (pod) => pod.status.phase === phase && !isReady(pod));
  });

  it.concurrent('bind a daemon pod to its node, though that is cordoned', async () => {
    const { make, until, stays } = await setUp();
    const { tolerations } = await reserveNode('pinned', { unschedulable: true });
    const matchFields = [{ key: 'metadata.name', operator: 'In', values: ['pinned'] }];
    const required = { nodeSelectorTerms: [{ matchFields }] };
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
    const cordon = { key: 'node.kubernetes.io/unschedulable', operator: 'Exists' };
    await make('a', { affinity, tolerations: [...tolerations, cordon] });
    await make('intolerant', { affinity, tolerations });
    expect((await until('a', isReady)).spec.nodeName).toBe('pinned');
    await stays('intolerant', isUnbound);
  });

  it.concurrent('renew a Lease, fall silent and return', async () => {
    const { make, until, stays, setStatus } = await setUp();
    const { client, nodes } = cluster;
    const name = 'quiet';
    await reserveNode(name, { heartbeatMs: 100 });
    const renewed = async () =>
      (await client.get(Leases, { namespace: 'kube-node-lease', name })).spec.renewTime;
    const first = await renewed();
    await eventually(async () => (await renewed()) !== first);
    await make('a', { nodeName: name });
    await until('a', isReady);
    await nodes.report(name, { type: 'DiskPressure', status: 'True' });

    await nodes.silence(name);
    const last = await renewed();
    await make('b', { nodeName: name });
    await stays('b', ({ status }) => status.phase === 'Pending');
    expect(await renewed()).toBe(last);
    const types = ['Ready', 'DiskPressure', 'MemoryPressure'];
    const conditions = types.map((type) => ({ type, status: 'Unknown' }));
    await client.patch(Nodes, { name }, { status: { conditions } }, { subresource: 'status' });
    await setStatus('a', { conditions: [{ type: 'Ready', status: 'False' }] });

    const { status } = await nodes.resume(name);
    expect(status.conditions.map((one) => one.status)).toEqual(['True', 'True', 'False']);
    expect(await renewed()).not.toBe(last);
    await Promise.all([until('a', isReady), until('b', isReady)]);
    await nodes.remove(name);
  });

  it.concurrent('name what is wrong with a call', async () => {
    expect(() => cluster.nodes.behave({ exit: 1 })).toThrow('cannot have exit');
    expect(() => cluster.nodes.behave({})).toThrow('exactly one of');
    expect(() => cluster.nodes.hold('stop')).toThrow('use bind, start, ready, finish');
    expect(() => cluster.nodes.hold('bind', { app: 'web' })).toThrow('cannot filter on app');
    await expect(cluster.nodes.setReady('nowhere', true)).rejects.toThrow('no simulated node');
    await expect(cluster.nodes.add('node-1')).rejects.toThrow('already exists');
    expect(cluster.nodes.names).toContain('node-1');
  });
});
