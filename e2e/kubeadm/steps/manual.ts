// The commands of docs/operating.md that the other steps have not used.
import assert from 'node:assert/strict';
import { ADMIN_KUBECONFIG, DEPLOY_FOLDER, type Cluster } from '../cluster/cluster.js';
import { GOS_IMAGE, OUR_IMAGE } from '../cluster/images.js';
import { keepManagerLogs } from '../cluster/manager-log.js';
import { whileServing } from '../cluster/requests.js';
import {
  changeImage,
  editManifest,
  leads,
  MANAGER_POD,
  MANIFEST,
  PATCHES,
} from '../cluster/static-pod.js';
import { KUBERNETES_VERSION } from '../machine/programs.js';
import { webSettles } from './workloads.js';

const shell = ({ controlPlane }: Cluster, script: string): Promise<string> =>
  controlPlane.run(['env', `KUBECONFIG=${ADMIN_KUBECONFIG}`, 'bash', '--norc', '-euc', script]);

/** Runs our image once on the control plane node, with the node's files and network. */
const RUN_IMAGE = `ctr -n k8s.io run --rm --net-host \
  --mount type=bind,src=/etc/kubernetes,dst=/etc/kubernetes,options=rbind:ro \
  ${OUR_IMAGE} once kube-controller-manager`;

export async function explainAnswers(cluster: Cluster): Promise<void> {
  const explain = `explain deployment/web --kubeconfig=${ADMIN_KUBECONFIG} --insecure-skip-tls-verify`;
  assert.match(await shell(cluster, `${RUN_IMAGE} ${explain}`), /deployment-controller decided/);
  const forwarded = `
    coproc { exec kubectl port-forward ${MANAGER_POD} 20257:10257; }
    trap "kill $!" EXIT
    read -r forwarding <&"$COPROC"
    ${RUN_IMAGE} ${explain} --endpoint=https://127.0.0.1:20257`;
  assert.match(await shell(cluster, forwarded), /deployment-controller decided/);
}

export async function dryRunFindsNothing(cluster: Cluster): Promise<void> {
  await changeImage(cluster, GOS_IMAGE);
  // So that some of what the dry run sees is Go's own work.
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
  await editManifest(cluster, `/--controllers=/s/$/${off}/`);
  await cluster.kubectl(`apply -k ${DEPLOY_FOLDER}`);
  await cluster.rolledOut(ours);
  await cluster.kubectl(`set resources ${ours} --limits=memory=1Gi`);
  await cluster.rolledOut(ours);
  const limit = 'v8.getHeapStatistics().heap_size_limit';
  const heapMiB =
    Number(await cluster.kubectl(`exec ${ours} -- /nodejs/bin/node -p ${limit}`)) / 2 ** 20;
  assert.ok(heapMiB >= 768 && heapMiB < 1024, `the heap may grow to ${heapMiB} MiB of 1 GiB`);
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
  await editManifest(cluster, `s/${off}//`);
  await cluster.kubectl(`delete -k ${DEPLOY_FOLDER}`);
}

/** The first upgrade starts from Go's image, and the second from ours. Each begins by running a Job. */
export async function upgradeAppliesPatch(cluster: Cluster): Promise<void> {
  await leads(cluster, GOS_IMAGE);
  for (let round = 1; round <= 2; round++) {
    await shell(cluster, `kubeadm upgrade apply v${KUBERNETES_VERSION} --yes --patches ${PATCHES}`);
    await leads(cluster, OUR_IMAGE);
  }
}
