import assert from 'node:assert/strict';
import { ADMIN_KUBECONFIG, DEPLOY_FOLDER, type Cluster } from '../cluster/cluster.js';
import { OUR_IMAGE } from '../cluster/images.js';
import { certifyKubelet, setUpPodNetwork } from '../cluster/node-set-up.js';
import { MANIFEST } from '../cluster/static-pod.js';

/** Only the phase that writes the manifests: a second etcd would stop the first when its machine is killed. */
export async function joinKeepsImage({ controlPlane, worker }: Cluster): Promise<void> {
  const token = (await controlPlane.run(['kubeadm', 'token', 'create'])).trim();
  const apiServerEndpoint = `${controlPlane.address}:6443`;
  const config = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'JoinConfiguration',
    discovery: { bootstrapToken: { token, apiServerEndpoint, unsafeSkipCAVerification: true } },
    controlPlane: { localAPIEndpoint: { advertiseAddress: worker.address } },
    patches: { directory: `${DEPLOY_FOLDER}/kubeadm-patches` },
  };
  await worker.write(ADMIN_KUBECONFIG, await controlPlane.run(['cat', ADMIN_KUBECONFIG]));
  await worker.write('/tmp/join.yaml', JSON.stringify(config));
  await worker.run(
    'kubeadm join phase control-plane-prepare control-plane --config=/tmp/join.yaml'.split(' '),
  );
  assert.ok((await worker.run(['cat', MANIFEST])).includes(`image: ${OUR_IMAGE}\n`));
  await worker.run(['rm', '-r', '/etc/kubernetes']);
}

/** The node trusts the cluster only once the manager has signed `cluster-info` with the new token. */
export async function join(cluster: Cluster): Promise<void> {
  const { controlPlane, worker } = cluster;
  const command = await controlPlane.run(['kubeadm', 'token', 'create', '--print-join-command']);
  await worker.run(command.trim().split(/\s+/));
  assert.equal(await setUpPodNetwork(cluster, worker), '10.244.1.0/24');
  await cluster.wait('node/worker', 'condition=Ready');
  await certifyKubelet(cluster, worker);
  await cluster.wait('daemonset/kube-proxy -n kube-system', 'jsonpath={.status.numberReady}=2');
}
