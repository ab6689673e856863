// The commands of docs/operating.md that the other steps have not used.
import assert from 'node:assert/strict';
import { ADMIN_KUBECONFIG, DEPLOY_FOLDER, type Cluster } from '../cluster/cluster.js';
import { GOS_IMAGE, OUR_IMAGE } from '../cluster/images.js';
import { keepManagerLogs } from '../cluster/manager-log.js';
import { whileServing } from '../cluster/requests.js';
import { changeImage, leads, MANAGER_POD, MANIFEST, PATCHES } from '../cluster/static-pod.js';
import { until } from '../cluster/until.js';
import { KUBERNETES_VERSION } from '../machine/programs.js';
import { webSettles } from './workloads.js';

const shell = ({ controlPlane }: Cluster, script: string): Promise<string> =>
  controlPlane.run(['env', `KUBECONFIG=${ADMIN_KUBECONFIG}`, 'bash', '-euc', script]);

/** Runs our image once on the control plane node, with the node's files and network. */
const RUN_IMAGE = `ctr -n k8s.io run --rm --net-host \
  --mount type=bind,src=/etc/kubernetes,dst=/etc/kubernetes,options=rbind:ro \
  ${OUR_IMAGE} once kube-controller-manager`;

export async function explainAnswers(cluster: Cluster): Promise<void> {
  const explain = `explain deployment/web --kubeconfig=${ADMIN_KUBECONFIG} --insecure-skip-tls-verify`;
  assert.match(await shell(cluster, `${RUN_IMAGE} ${explain}`), /deployment-controller decided/);
}

export async function dryRunFindsNothing(cluster: Cluster): Promise<void> {
  await changeImage(cluster, GOS_IMAGE);
  await leads(cluster, GOS_IMAGE);
  // Go's first round of work, after which the cluster is as Go wants it.
  await cluster.kubectl('rollout restart deployment/web');
  await webSettles(cluster);
  const flags = `$(sed -n 's/^ *- --/--/p' ${MANIFEST})`;
  assert.match(await shell(cluster, `${RUN_IMAGE} ${flags} --dry-run --once`), /no changes/i);
}

export async function manifestsRunBesideGo(cluster: Cluster): Promise<void> {
  const ours = 'statefulset/kube-controller-manager-ts --namespace=kube-system';
  const twelve =
    'deployment replicaset endpointslice garbagecollector namespace attachdetach horizontalpodautoscaling ' +
    'serviceaccount root-ca-cert-publisher pvc-protection pv-protection podgc';
  const off = twelve.replaceAll(/ ?(\S+)/g, ',-$1');
  await shell(cluster, `sed -i '/--controllers=/s/$/${off}/' ${MANIFEST}`);
  await until(async () => {
    assert.match(await cluster.field(MANAGER_POD, '.spec.containers[0].command'), /-podgc/);
  });
  await cluster.kubectl(`apply -k ${DEPLOY_FOLDER}`);
  await cluster.rolledOut(ours);
  const user = await cluster.kubectl(`exec ${ours} -- /nodejs/bin/node -p process.getuid()`);
  assert.equal(user, '65532\n');
  await whileServing(cluster, 'v3', async () => {
    await cluster.kubectl('set env deployment/web VERSION=v3');
    await webSettles(cluster);
  });

  keepManagerLogs(cluster.controlPlane);
  await cluster.kubectl(`scale ${ours} --replicas=0`);
  const pods = 'pods -n kube-system -l app.kubernetes.io/name=kube-controller-manager-ts';
  await cluster.wait(pods, 'delete');
  await shell(cluster, `sed -i 's/${off}//' ${MANIFEST}`);
  await cluster.kubectl(`delete -k ${DEPLOY_FOLDER}`);
}

/** The manifest has Go's image at this point, so only the patch can bring ours. */
export async function upgradeAppliesPatch(cluster: Cluster): Promise<void> {
  await leads(cluster, GOS_IMAGE);
  await shell(cluster, `kubeadm upgrade apply v${KUBERNETES_VERSION} --yes --patches ${PATCHES}`);
  await leads(cluster, OUR_IMAGE);
}
