import assert from 'node:assert/strict';
import { wasLastHeldByAnotherProgram, type Lease } from '@kcm/core';
import type { Cluster } from './cluster.js';
import { OUR_IMAGE } from './images.js';
import { keepManagerLogs } from './manager-log.js';
import { until } from './until.js';

export const PATCHES = '/etc/kubernetes/patches';
export const MANIFEST = '/etc/kubernetes/manifests/kube-controller-manager.yaml';
export const MANAGER_POD = 'pod/kube-controller-manager-control-plane --namespace=kube-system';

const LEASE = 'lease/kube-controller-manager --namespace=kube-system';

/** Edits kubeadm's manifest with sed, as the manual does, and waits until the new pod holds the Lease. */
export async function editManifest(cluster: Cluster, expression: string): Promise<void> {
  const holder = (): Promise<string> => cluster.field(LEASE, '.spec.holderIdentity');
  const before = await holder();
  keepManagerLogs(cluster.controlPlane);
  await cluster.controlPlane.run(['sed', '-i', expression, MANIFEST]);
  await until(async () => {
    assert.ok(![before, ''].includes(await holder()), 'the Lease has no new holder');
  });
}

export async function changeImage(cluster: Cluster, image: string): Promise<void> {
  await editManifest(cluster, `s|image: .*|image: ${image}|`);
  await leads(cluster, image);
}

/** Waits until the static pod runs that image, is ready, and holds the Lease. */
export async function leads(cluster: Cluster, image: string): Promise<void> {
  await until(async () => {
    const lease = JSON.parse(await cluster.kubectl(`get ${LEASE} --output=json`)) as Lease;
    assert.ok(lease.spec?.holderIdentity, 'nobody holds the Lease');
    assert.equal(wasLastHeldByAnotherProgram(lease), image !== OUR_IMAGE, 'the other one leads');
    const state = ".status.containerStatuses[0]['image','ready']";
    assert.equal(await cluster.field(MANAGER_POD, state), `${image} true`);
  });
}
