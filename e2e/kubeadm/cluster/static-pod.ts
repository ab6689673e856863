import assert from 'node:assert/strict';
import { wasLastHeldByAnotherProgram } from '@kcm/core';
import type { Cluster } from './cluster.js';
import { OUR_IMAGE } from './images.js';
import { keepManagerLogs } from './manager-log.js';
import { until } from './until.js';

export const PATCHES = '/etc/kubernetes/patches';
export const MANIFEST = '/etc/kubernetes/manifests/kube-controller-manager.yaml';
export const MANAGER_POD = 'pod/kube-controller-manager-control-plane --namespace=kube-system';

/** Changes `image:` in kubeadm's manifest, and nothing else, with the manual's command. */
export async function changeImage({ controlPlane }: Cluster, image: string): Promise<void> {
  keepManagerLogs(controlPlane);
  await controlPlane.run(['sed', '-i', `s|image: .*|image: ${image}|`, MANIFEST]);
}

/** Waits until the static pod runs that image, is ready, and holds the Lease. */
export async function leads(cluster: Cluster, image: string): Promise<void> {
  await until(async () => {
    const lease = JSON.parse(
      await cluster.kubectl('get lease/kube-controller-manager -n kube-system -o json'),
    ) as Parameters<typeof wasLastHeldByAnotherProgram>[0];
    assert.ok(lease.spec?.holderIdentity, 'nobody holds the Lease');
    assert.equal(wasLastHeldByAnotherProgram(lease), image !== OUR_IMAGE, 'the other one leads');
    assert.equal(await cluster.field(MANAGER_POD, '.status.containerStatuses[0].image'), image);
    assert.equal(await cluster.field(MANAGER_POD, '.status.containerStatuses[0].ready'), 'true');
  });
}
