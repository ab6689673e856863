import assert from 'node:assert/strict';
import type { Cluster } from '../cluster/cluster.js';
import { GOS_IMAGE, loadImage, OUR_IMAGE } from '../cluster/images.js';
import { whileServing } from '../cluster/requests.js';
import { changeImage } from '../cluster/static-pod.js';
import { until } from '../cluster/until.js';
import { webSettles } from './workloads.js';

/** Every container that has no reason to restart, by the runtime's own ID for it. */
async function settledContainers(cluster: Cluster): Promise<string[]> {
  const others = 'component!=kube-controller-manager,app!=gated';
  return (await cluster.pods(`--all-namespaces --selector=${others}`)).map(
    ({ metadata, status }) =>
      `${metadata.name} ${metadata.deletionTimestamp ?? ''} ${status.containerStatuses?.[0]?.containerID}`,
  );
}

const revisions = (cluster: Cluster): Promise<string> =>
  cluster.kubectl('get replicasets,controllerrevisions --all-namespaces --output=name');

/** Waits for the rollout's next pod, and resolves to its name. The pod is not ready until it is let be. */
function waitingPod(cluster: Cluster, passed: readonly string[]): Promise<string> {
  return until(async () => {
    const pods = await cluster.pods('--selector=app=gated,version=new');
    const waiting = pods.map((pod) => pod.metadata.name).filter((name) => !passed.includes(name));
    assert.equal(waiting.length, 1);
    assert.equal(pods.length, passed.length + 1);
    await cluster.kubectl(`exec ${waiting[0]} -- true`);
    return waiting[0]!;
  });
}

/** Of a rollout's three new pods, we make the first, Go the second, and we the third. */
export async function swapsInMidRollout(cluster: Cluster): Promise<void> {
  await loadImage(cluster.controlPlane, 'kube-controller-manager');
  await cluster.apply('gated');
  await cluster.rolledOut('deployment/gated');
  await webSettles(cluster);
  const containers = await settledContainers(cluster);

  await whileServing(cluster, 'v2', async () => {
    const template = { metadata: { labels: { version: 'new' } } };
    await cluster.kubectl('patch deployment/gated --patch', JSON.stringify({ spec: { template } }));
    const passed: string[] = [];
    let waiting = await waitingPod(cluster, passed);
    const revisionsBefore = await revisions(cluster);
    for (const image of [GOS_IMAGE, OUR_IMAGE]) {
      await changeImage(cluster, image);
      await cluster.kubectl(`exec ${waiting} -- touch /tmp/ready`);
      passed.push(waiting);
      waiting = await waitingPod(cluster, passed);
    }
    await cluster.kubectl(`exec ${waiting} -- touch /tmp/ready`);
    await cluster.rolledOut('deployment/gated');
    assert.equal(await revisions(cluster), revisionsBefore);
  });
  assert.deepEqual(await settledContainers(cluster), containers);
  await cluster.kubectl('delete deployment/gated --cascade=foreground');
}
