import { linkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Machine } from '../machine/machine.js';
import { KUBERNETES_VERSION, npmSetting } from '../machine/programs.js';
import type { Cluster } from './cluster.js';

export const OUR_IMAGE = 'registry.invalid/kube-controller-manager-ts:0.1.0';
export const GOS_IMAGE = `registry.invalid/kube-controller-manager:v${KUBERNETES_VERSION}`;

const EVERYWHERE = ['pause', 'kube-proxy', 'coredns', 'busybox', 'kube-controller-manager-ts'];
const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-scheduler'];

/** Builds every image, and loads all but Go's manager. */
export async function provideImages({ controlPlane, worker }: Cluster): Promise<void> {
  const script = '/run/host/repository/e2e/kubeadm/cluster/build-images.sh';
  // npm's cache is keyed by the registry's address, even offline.
  await controlPlane.run(['bash', script, KUBERNETES_VERSION, await npmSetting('registry')]);
  mkdirSync(join(worker.directory, 'tmp/images'));
  for (const name of EVERYWHERE) {
    const file = `tmp/images/${name}.tar`;
    linkSync(join(controlPlane.directory, file), join(worker.directory, file));
    await loadImage(worker, name);
  }
  for (const name of [...EVERYWHERE, ...CONTROL_PLANE]) await loadImage(controlPlane, name);
}

export async function loadImage(machine: Machine, name: string): Promise<void> {
  await machine.run(['ctr', '--namespace=k8s.io', 'images', 'import', `/tmp/images/${name}.tar`]);
}
