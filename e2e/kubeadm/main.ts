// `npm run test:kubeadm`: runs our image as the only controller manager of a real kubeadm cluster.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { messageOf } from '@kcm/core';
import { ADMIN_KUBECONFIG, Cluster } from './cluster/cluster.js';
import { provideImages } from './cluster/images.js';
import { complaintsIn, managerLog } from './cluster/manager-log.js';
import { Machine } from './machine/machine.js';
import { installPrograms } from './machine/programs.js';
import { missingRequirements } from './machine/requirements.js';
import { drainObeysBudget, nodeComesBack, podsLeaveDeadNode } from './steps/disruptions.js';
import { init } from './steps/init.js';
import { join, joinKeepsImage } from './steps/join.js';
import {
  dryRunFindsNothing,
  explainAnswers,
  manifestsRunBesideGo,
  upgradeAppliesPatch,
} from './steps/manual.js';
import { swapsInMidRollout } from './steps/swap.js';
import {
  deploymentRolls,
  jobsFinish,
  quotaRefuses,
  statefulSetKeepsData,
} from './steps/workloads.js';

/** Each step starts from the cluster that the one before it left. */
const STEPS: Record<string, (cluster: Cluster) => Promise<void>> = {
  'the Dockerfile builds': provideImages,
  'kubeadm init makes a working node with our image, and none of Go': init,
  'kubeadm join writes our image for a further control plane node': joinKeepsImage,
  'a second node joins with a bootstrap token': join,
  'a Deployment rolls, and no request to its Service fails': deploymentRolls,
  'a StatefulSet keeps its data on a local volume': statefulSetKeepsData,
  'Jobs and a CronJob finish': jobsFinish,
  'a quota refuses a pod until another has ended': quotaRefuses,
  'a drain obeys a disruption budget': drainObeysBudget,
  'the second node is cut off, and comes back': nodeComesBack,
  'the second node is killed, and its pods move': podsLeaveDeadNode,
  "the image is swapped for Go's and back in mid-rollout, and no pod restarts": swapsInMidRollout,
  'explain answers on the control plane node': explainAnswers,
  'a dry run beside Go finds nothing to change': dryRunFindsNothing,
  'the manifests run beside Go, as a user other than root': manifestsRunBesideGo,
  'kubeadm upgrade writes our image': upgradeAppliesPatch,
};

/** Resolves to whether every step passed. */
async function runSteps(cluster: Cluster): Promise<boolean> {
  for (const [passed, [name, step]] of Object.entries(STEPS).entries()) {
    const startedAt = performance.now();
    try {
      await step(cluster);
      const complaints = complaintsIn(managerLog(cluster.controlPlane));
      assert.ok(complaints.length === 0, `the manager complained:\n${complaints.join('\n')}`);
    } catch (error) {
      console.log(`FAIL ${name}\n`, error);
      await describe(cluster);
      console.log(`${passed} passed, 1 failed`);
      return false;
    }
    console.log(`ok   ${name} (${Math.round((performance.now() - startedAt) / 1000)} s)`);
  }
  console.log(`${Object.keys(STEPS).length} passed, 0 failed`);
  return true;
}

async function describe(cluster: Cluster): Promise<void> {
  const kubelet = ['tail', '--lines=20', '/var/log/kubelet.log'];
  for (const [title, text] of Object.entries({
    'Nodes and pods': await cluster.kubectl('get nodes,pods -A -o wide').catch(messageOf),
    Warnings: await cluster.kubectl('events -A --types=Warning').catch(messageOf),
    "The first kubelet's log": await cluster.controlPlane.run(kubelet).catch(messageOf),
    "The manager's log": managerLog(cluster.controlPlane).slice(-50).join('\n'),
  })) {
    console.log(`\n--- ${title}\n${text}`);
  }
}

const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
const missing = missingRequirements();
if (missing.length > 0) {
  console.error(['This test cannot run here. It needs:', ...missing].join('\n- '));
  process.exit(1);
}

const shares = await installPrograms();
const controlPlane = await Machine.boot('control-plane', '10.200.0.1', shares);
const worker = await Machine.boot('worker', '10.200.0.2', shares);
await controlPlane.connect(worker);
if (!(await runSteps(new Cluster(controlPlane, worker)))) process.exitCode = 1;
if (keep) {
  console.log(
    `The cluster stays until Ctrl-C. For a shell on its first node:\n${controlPlane.shell}`,
  );
  console.log(`export KUBECONFIG=${ADMIN_KUBECONFIG}`);
} else {
  await Promise.all([controlPlane.destroy(), worker.destroy()]);
}
