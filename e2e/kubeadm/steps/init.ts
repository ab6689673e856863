import assert from 'node:assert/strict';
import { DEPLOY_FOLDER, TEST_FOLDER, type Cluster } from '../cluster/cluster.js';
import { GOS_IMAGE, OUR_IMAGE } from '../cluster/images.js';
import { certifyKubelet, setUpPodNetwork } from '../cluster/node-set-up.js';
import { leads, MANIFEST, PATCHES } from '../cluster/static-pod.js';

export async function init(cluster: Cluster): Promise<void> {
  const { controlPlane } = cluster;
  const config = `--config=${TEST_FOLDER}/cluster/init.yaml`;
  const writeManifest = ['kubeadm', 'init', 'phase', 'control-plane', 'controller-manager', config];
  await controlPlane.run(['mkdir', '-p', PATCHES]);
  await controlPlane.run(writeManifest);
  const unpatched = await controlPlane.run(['cat', MANIFEST]);
  await controlPlane.run(['rm', MANIFEST]);

  await controlPlane.run(['cp', '-rT', `${DEPLOY_FOLDER}/kubeadm-patches`, PATCHES]);
  await controlPlane.run(['cp', `${TEST_FOLDER}/cluster/etcd+strategic.yaml`, PATCHES]);
  // Go's image is not on the machine, so it cannot be what makes the cluster work.
  await controlPlane.run(['kubeadm', 'init', config]);
  assert.equal(await controlPlane.run(['cat', MANIFEST]), unpatched.replace(GOS_IMAGE, OUR_IMAGE));
  await leads(cluster, OUR_IMAGE);

  await suitOldCoreDns(cluster);
  assert.equal(await setUpPodNetwork(cluster, controlPlane), '10.244.0.0/24');
  await cluster.wait('node/control-plane', 'condition=Ready');
  await certifyKubelet(cluster, controlPlane);
  await cluster.rolledOut('daemonset/kube-proxy --namespace=kube-system');
  await cluster.rolledOut('deployment/coredns --namespace=kube-system');
}

/** conda-forge's CoreDNS is older than the `disable` lines in kubeadm's Corefile. */
async function suitOldCoreDns(cluster: Cluster): Promise<void> {
  const configMap = 'configmap/coredns --namespace=kube-system';
  const current = await cluster.field(configMap, '.data.Corefile');
  const Corefile = current.replaceAll(/^ *(disable .*|loop)\n/gm, '');
  await cluster.kubectl(`patch ${configMap} --patch`, JSON.stringify({ data: { Corefile } }));
}
