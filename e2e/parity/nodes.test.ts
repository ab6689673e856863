import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@jest/globals';
import { conditionOf, isReady, isTerminating, Leases, Nodes, Pods } from '@kcm/core';
import { consistently, freePort } from '@kcm/envtest';
import { fetchFrom } from '../app/program.fixture.js';
import { parity } from '../harness/parity.js';
import { hasEvent, hasTaints, makePod, PREFIX, taintsOf, tolerating } from './nodes.fixture.js';

const GRACE_SECONDS = 8;
const flags = [
  '--node-monitor-period=500ms',
  `--node-monitor-grace-period=${GRACE_SECONDS}s`,
  '--node-startup-grace-period=3s',
  '--node-eviction-rate=10',
];
let port, proxy;

const { scenario, difference } = parity({
  controllers: ['node-lifecycle-controller', 'taint-eviction-controller'],
  flags,
  async prepare(cluster) {
    [port, proxy] = await Promise.all([freePort(), cluster.proxy()]);
    flags.push(
      `--kubeconfig=${proxy.kubeconfig}`,
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--authorization-always-allow-paths=/metrics',
    );
    await addNode(cluster, 'healthy');
  },
});

/** Each node is a zone of its own, so that scenarios do not slow one another's evictions. */
function addNode(cluster, name, { zone = name, labels = {}, ...options } = {}) {
  const all = { 'topology.kubernetes.io/zone': zone, ...labels };
  return cluster.nodes.add(name, { heartbeatMs: 1000, labels: all, ...options });
}

async function readyPod(cluster, namespace, name, nodeName, ...tolerations) {
  const { metadata } = await makePod(cluster, namespace, name, nodeName, ...tolerations);
  await cluster.eventually(Pods, metadata, isReady);
  return metadata;
}

const setTaints = ({ client }, name, ...keys) =>
  client.patch(
    Nodes,
    { name },
    { spec: { taints: keys.map((key) => ({ key, effect: 'NoExecute' })) } },
  );
const stays = ({ client }, at, forMs = 1000) =>
  consistently(async () => !isTerminating(await client.get(Pods, at)), { forMs });
const conditionsOf = ({ status }) =>
  status.conditions.map((one) => `${one.type} ${one.status} ${one.reason}: ${one.message}`).sort();
const NEVER = 'Unknown NodeStatusNeverUpdated: Kubelet never posted node status.';

scenario(
  'a silent node turns Unknown and loses its pods, and is trusted again when it returns',
  async ({ cluster, namespace: name }) => {
    await addNode(cluster, name);
    const brief = await readyPod(
      cluster,
      name,
      'brief',
      name,
      tolerating(`${PREFIX}unreachable`, 1),
    );
    const patient = await readyPod(cluster, name, 'patient', name);
    await hasEvent(
      cluster,
      { name },
      `node-controller Normal RegisteredNode: Node ${name} event: Registered Node ${name} in Controller`,
    );
    await cluster.nodes.silence(name);

    const node = await hasTaints(cluster, name, 'unreachable:NoExecute', 'unreachable:NoSchedule');
    expect(node.spec.taints.every(({ timeAdded }) => timeAdded)).toBe(true);
    expect(conditionsOf(node)).toEqual([
      `DiskPressure ${NEVER}`,
      `MemoryPressure ${NEVER}`,
      `PIDPressure ${NEVER}`,
      'Ready Unknown NodeStatusUnknown: Kubelet stopped posting node status.',
    ]);
    await hasEvent(
      cluster,
      { name },
      `node-controller Normal NodeNotReady: Node ${name} status is now: NodeNotReady`,
    );
    await hasEvent(cluster, patient, 'node-controller Warning NodeNotReady: Node is not ready');
    await cluster.eventually(Pods, patient, (pod) => !isReady(pod));
    await cluster.eventually(Pods, brief, isTerminating);

    await cluster.nodes.resume(name);
    await hasTaints(cluster, name);
    await hasEvent(
      cluster,
      patient,
      `taint-eviction-controller Normal TaintManagerEviction: Cancelling deletion of Pod ${name}/patient`,
    );
    await cluster.nodes.remove(name);
    await hasEvent(
      cluster,
      { name },
      `node-controller Normal RemovingNode: Node ${name} event: Removing Node ${name} from Controller`,
    );
  },
);

scenario(
  'a node that never reports turns Unknown after the start-up grace period',
  async ({ cluster, namespace: name }) => {
    await cluster.client.create(Nodes, { metadata: { name } });
    const node = await hasTaints(cluster, name, 'unreachable:NoExecute', 'unreachable:NoSchedule');
    expect(conditionsOf(node)).toEqual(
      ['DiskPressure', 'MemoryPressure', 'PIDPressure', 'Ready'].map((type) => `${type} ${NEVER}`),
    );
  },
);

scenario('a node without a Lease lives by its status', async ({ cluster, namespace: name }) => {
  await addNode(cluster, name, { heartbeatMs: 0 });
  const check = async () => {
    expect(isReady(await cluster.client.get(Nodes, { name }))).toBe(true);
    await cluster.nodes.setReady(name, true);
    await sleep(1000);
  };
  await consistently(check, { forMs: (GRACE_SECONDS + 2) * 1000 });
});

scenario(
  "conditions and cordons become NoSchedule taints, beside others' taints",
  async ({ cluster, namespace: name }) => {
    await addNode(cluster, name, { taints: [{ key: 'theirs', effect: 'NoSchedule' }] });
    const reportAll = async (status) => {
      for (const type of ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable']) {
        await cluster.nodes.report(name, { type, status });
      }
      await cluster.kubectl(status === 'True' ? 'cordon' : 'uncordon', name);
    };
    await reportAll('True');
    const keys = [
      'memory-pressure',
      'disk-pressure',
      'pid-pressure',
      'network-unavailable',
      'unschedulable',
      'theirs',
    ];
    await hasTaints(cluster, name, ...keys.map((key) => `${key}:NoSchedule`));
    await reportAll('False');
    await hasTaints(cluster, name, 'theirs:NoSchedule');
  },
);

scenario(
  'the beta os and arch labels follow the stable ones',
  async ({ cluster, namespace: name }) => {
    await addNode(cluster, name, { labels: { 'beta.kubernetes.io/arch': 'arm' } });
    await cluster.eventually(Nodes, { name }, ({ metadata }) => {
      expect(metadata.labels).toMatchObject({
        'beta.kubernetes.io/arch': 'amd64',
        'beta.kubernetes.io/os': 'linux',
      });
    });
  },
);

scenario(
  'a small zone is not emptied while most of it is down, its excluded nodes aside',
  async ({ cluster, namespace: zone }) => {
    const [first, ...others] = ['a', 'b', 'c'].map((letter) => `${zone}-${letter}`);
    const labels = { [`${PREFIX}exclude-disruption`]: '' };
    // In this order, so that no check finds the zone either normal or wholly down with a node to taint.
    await addNode(cluster, `${zone}-up`, { zone });
    for (const name of [first, ...others]) {
      await cluster.client.create(Nodes, {
        metadata: { name, labels: { 'topology.kubernetes.io/zone': zone } },
      });
    }
    for (const letter of 'xyz') await addNode(cluster, `${zone}-${letter}`, { zone, labels });
    await hasTaints(cluster, others[1], 'unreachable:NoSchedule');
    await consistently(
      async () => {
        expect(taintsOf(await cluster.client.get(Nodes, { name: first }))).not.toContain(
          'unreachable:NoExecute',
        );
      },
      { forMs: 1500 },
    );
    await cluster.client.delete(Nodes, { name: first });
    for (const name of others)
      await hasTaints(cluster, name, 'unreachable:NoExecute', 'unreachable:NoSchedule');

    const { body } = await fetchFrom(port, '/metrics');
    for (const name of ['zone_size', 'zone_health', 'unhealthy_nodes_in_zone', 'evictions_total']) {
      expect(body).toContain(`node_collector_${name}{zone=":\0:${zone}"}`);
    }
    for (const name of [
      'node_collector_update_node_health_duration_seconds',
      'node_collector_update_all_nodes_health_duration_seconds',
      'taint_eviction_controller_pod_deletions_total',
      'taint_eviction_controller_pod_deletion_duration_seconds',
      'name="node_lifecycle_controller"',
      'name="node_lifecycle_controller_pods"',
      'name="noexec_taint_pod"',
    ]) {
      expect(body).toContain(name);
    }
  },
);

scenario(
  'not-ready is exchanged for unreachable, and goes when the node is ready',
  async ({ cluster, namespace: name }) => {
    await addNode(cluster, name, { ready: false });
    await hasTaints(cluster, name, 'not-ready:NoExecute', 'not-ready:NoSchedule');
    await cluster.nodes.silence(name);
    await hasTaints(cluster, name, 'unreachable:NoExecute', 'unreachable:NoSchedule');
    await cluster.nodes.resume(name);
    await cluster.nodes.setReady(name, true);
    await hasTaints(cluster, name);
  },
);

scenario(
  'a NoExecute taint evicts gracefully, by each toleration and its seconds',
  async ({ cluster, namespace: name }) => {
    await addNode(cluster, name);
    cluster.nodes.hold('finish', { namespace: name });
    const [none, brief, forEver] = await Promise.all([
      readyPod(cluster, name, 'none', name),
      readyPod(cluster, name, 'brief', name, tolerating('repair', 3)),
      readyPod(cluster, name, 'for-ever', name, tolerating('repair')),
    ]);
    const leaving = await readyPod(cluster, name, 'leaving', name);
    await cluster.client.delete(Pods, leaving);
    const taintedAt = Date.now();
    await setTaints(cluster, name, 'repair');
    const pod = await cluster.eventually(Pods, none, isTerminating);
    expect(pod.metadata.deletionGracePeriodSeconds).toBe(30);
    expect(conditionOf(pod, 'DisruptionTarget')).toMatchObject({
      status: 'True',
      reason: 'DeletionByTaintManager',
      message: 'Taint manager: deleting due to NoExecute taint',
    });
    await hasEvent(
      cluster,
      none,
      `taint-eviction-controller Normal TaintManagerEviction: Marking for deletion Pod ${name}/none`,
    );
    await cluster.eventually(Pods, brief, isTerminating);
    expect(Date.now() - taintedAt).toBeGreaterThanOrEqual(3000);
    await cluster.eventually(
      Pods,
      (await makePod(cluster, name, 'late', name)).metadata,
      isTerminating,
    );
    await cluster.eventually(Pods, leaving, (one) => !!conditionOf(one, 'DisruptionTarget'));
    await stays(cluster, forEver);
  },
);

difference(
  'pods are marked not ready when their node goes from NotReady to Unknown',
  async ({ cluster, namespace: name }) => {
    await addNode(cluster, name);
    const pod = await readyPod(cluster, name, 'web', name);
    await cluster.nodes.setReady(name, false);
    await hasTaints(cluster, name, 'not-ready:NoExecute', 'not-ready:NoSchedule');
    expect(isReady(await cluster.client.get(Pods, pod))).toBe(true);
    await cluster.nodes.silence(name);
    await cluster.eventually(Pods, pod, (one) => !isReady(one));
  },
);

difference('an eviction outlasts many refusals', async ({ cluster, namespace: name }) => {
  await addNode(cluster, name);
  cluster.nodes.hold('finish', { namespace: name });
  const pod = await readyPod(cluster, name, 'web', name);
  proxy.inject({ verb: 'delete', namespace: name }, { type: 'refuse', code: 403, times: 7 });
  await setTaints(cluster, name, 'repair');
  await cluster.eventually(Pods, pod, isTerminating);
});

difference(
  'a second taint that is tolerated for less brings the eviction forward',
  async ({ cluster, namespace: name }) => {
    await addNode(cluster, name);
    cluster.nodes.hold('finish', { namespace: name });
    const pod = await readyPod(
      cluster,
      name,
      'web',
      name,
      tolerating('long', 3600),
      tolerating('short', 1),
    );
    await setTaints(cluster, name, 'long');
    await stays(cluster, pod);
    await setTaints(cluster, name, 'long', 'short');
    await cluster.eventually(Pods, pod, isTerminating);
  },
);

scenario('a node whose clock is set back is still heard', async ({ cluster, namespace: name }) => {
  await addNode(cluster, name);
  const at = { namespace: 'kube-node-lease', name };
  await cluster.nodes.silence(name);
  await cluster.client.patch(Leases, at, { spec: { renewTime: '2999-01-01T00:00:00.000000Z' } });
  // Long enough for a check to see that renewal.
  await sleep(1500);
  await cluster.nodes.resume(name);
  await consistently(async () => isReady(await cluster.client.get(Nodes, { name })), {
    forMs: (GRACE_SECONDS + 2) * 1000,
  });
});
