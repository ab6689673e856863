// `npm run test:kubeadm`: runs our image as the only controller manager of a real kubeadm cluster.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { messageOf } from '@kcm/core';
import { ADMIN_KUBECONFIG, Cluster } from './cluster/cluster.js';
import { complaintsIn, managerLog } from './cluster/manager-log.js';
import { Machine } from './machine/machine.js';
import { installPrograms } from './machine/programs.js';
import { missingRequirements } from './machine/requirements.js';
import { STEPS } from './steps/index.js';

/** Resolves to whether every step passed. */
async function runSteps(cluster: Cluster): Promise<boolean> {
  let logged = new Set<string>();
  for (const [passed, { name, run, mayLog }] of STEPS.entries()) {
    const startedAt = performance.now();
    try {
      await run(cluster);
      const log = managerLog(cluster.controlPlane);
      const complaints = complaintsIn(log).filter(
        (line) => !logged.has(line) && !mayLog?.test(line),
      );
      logged = new Set(log);
      assert.ok(complaints.length === 0, `the manager complained:\n${complaints.join('\n')}`);
    } catch (error) {
      console.log(`FAIL ${name}\n`, error);
      await describe(cluster);
      console.log(`${passed} passed, 1 failed`);
      return false;
    }
    console.log(`ok   ${name} (${Math.round((performance.now() - startedAt) / 1000)} s)`);
  }
  console.log(`${STEPS.length} passed, 0 failed`);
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
