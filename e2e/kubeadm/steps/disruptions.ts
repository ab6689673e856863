import assert from 'node:assert/strict';
import type { Cluster } from '../cluster/cluster.js';
import { OUR_IMAGE } from '../cluster/images.js';
import { managerLog } from '../cluster/manager-log.js';
import { whileServing } from '../cluster/requests.js';
import { leads, MANAGER_POD } from '../cluster/static-pod.js';
import { PATIENCE_MS, until } from '../cluster/until.js';
import { webSettles } from './workloads.js';

const WEB_ON_WORKER = '--selector=app=web --field-selector=spec.nodeName=worker';

export async function drainObeysBudget(cluster: Cluster): Promise<void> {
  const drain = (timeoutMs: number): Promise<string> =>
    cluster.kubectl(`drain worker --ignore-daemonsets --timeout=${timeoutMs / 1000}s`);
  const uidsOnWorker = (): Promise<string> =>
    cluster.field(`pods ${WEB_ON_WORKER}`, '.items[*].metadata.uid');
  await cluster.apply('budget');
  await cluster.wait('pdb/web', 'jsonpath={.status.currentHealthy}=3');
  const before = await uidsOnWorker();
  assert.notEqual(before, '');

  await whileServing(cluster, 'v2', async () => {
    await assert.rejects(drain(15_000), /would violate the pod's disruption budget/);
    assert.equal(await uidsOnWorker(), before);
    await cluster.kubectl('patch pdb/web --patch', '{"spec":{"minAvailable":2}}');
    await drain(PATIENCE_MS);
    assert.equal(await uidsOnWorker(), '');
    await webSettles(cluster);
  });
  await cluster.kubectl('uncordon worker');
  await untainted(cluster);
}

const untainted = (cluster: Cluster): Promise<void> =>
  until(async () => {
    assert.equal(await cluster.field('node/worker', '.spec.taints'), '');
  });

/** The manager and the kubelet both write the pods' readiness here, and the kubelet must win in the end. */
export async function nodeComesBack(cluster: Cluster): Promise<void> {
  const proxies = (ready: number): Promise<void> =>
    cluster.wait('daemonset/kube-proxy -n kube-system', `jsonpath={.status.numberReady}=${ready}`);
  const setCable = (state: string): Promise<string> =>
    cluster.worker.run(['ip', 'link', 'set', 'cable', state]);
  await setCable('down');
  await cluster.wait('node/worker', 'condition=Ready=Unknown');
  await proxies(1);
  await cluster.wait('node/worker', 'jsonpath={.spec.taints[?(@.effect=="NoExecute")].key}');
  await setCable('up');
  await cluster.wait('node/worker', 'condition=Ready');
  await untainted(cluster);
  await proxies(2);
}

export async function podsLeaveDeadNode(cluster: Cluster): Promise<void> {
  await cluster.apply('on-worker');
  await cluster.kubectl('rollout restart deployment/web');
  await webSettles(cluster);
  await cluster.rolledOut('statefulset/single');
  assert.equal(await cluster.field('pod/single-0', '.spec.nodeName'), 'worker');
  assert.notDeepEqual(await cluster.pods(WEB_ON_WORKER), []);

  await cluster.worker.destroy();
  await cluster.wait('node/worker', 'condition=Ready=Unknown');
  await until(async () => {
    const ready = '.items[*].endpoints[?(@.conditions.ready==true)].nodeName';
    const nodes = await cluster.field('endpointslices -l kubernetes.io/service-name=web', ready);
    assert.equal(nodes, 'control-plane control-plane control-plane');
  });
  await whileServing(cluster, 'v2', async () => {
    // The dead node may only be cut off, so this pod must not run elsewhere until someone says so.
    await cluster.wait('pod/single-0', 'jsonpath={.metadata.deletionTimestamp}');
    assert.equal(await cluster.field('pod/single-0', '.spec.nodeName'), 'worker');
    await cluster.kubectl('taint node worker node.kubernetes.io/out-of-service=dead:NoExecute');
    await until(async () => {
      assert.equal(await cluster.field('pod/single-0', '.spec.nodeName'), 'control-plane');
    });
    await cluster.wait('pod/single-0', 'condition=Ready');
  });

  await cluster.kubectl('delete node/worker');
  await until(async () => {
    const left = await cluster.kubectl('get pods -A --field-selector=spec.nodeName=worker -o name');
    assert.equal(left, '');
  });
  await cluster.rolledOut('deployment/coredns --namespace=kube-system');
}

/** It stays away for longer than the Lease lasts, as it may in an upgrade. */
export async function apiserverRestarts(cluster: Cluster): Promise<void> {
  const { controlPlane } = cluster;
  const manifest = '/etc/kubernetes/manifests/kube-apiserver.yaml';
  const webPods = (): Promise<string> => cluster.kubectl('get pods --selector=app=web -o name');
  const before = await webPods();
  await controlPlane.run(['mv', manifest, '/tmp/kube-apiserver.yaml']);
  await until(() => {
    assert.match(managerLog(controlPlane).join('\n'), /No longer the leader/);
  });
  await controlPlane.run(['mv', '/tmp/kube-apiserver.yaml', manifest]);
  await until(() => {
    assert.match(managerLog(controlPlane).join('\n'), /No longer the leader.*Controllers started/s);
  });
  await leads(cluster, OUR_IMAGE);
  assert.equal(await webPods(), before);
  await cluster.kubectl('rollout restart deployment/web');
  await webSettles(cluster);
  assert.equal(await cluster.field(MANAGER_POD, '.status.containerStatuses[0].restartCount'), '0');
}
