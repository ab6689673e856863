import type { PersistentVolumeClaim, StorageClass } from '@kcm/core';
import { migratedPluginNamed } from '@kcm/volume-sources';
import { annotationOf, BETA_CLASS, isInTree, SELECTED_NODE } from '../annotations.js';
import { classOf } from '../matching/requirements.js';
import { HOST_PATH, whyNotProvisionable } from '../volumes/host-path.js';
import { warning, type Obstacle } from './binding.js';

const DEFAULT_MARKS = [
  'storageclass.kubernetes.io/is-default-class',
  'storageclass.beta.kubernetes.io/is-default-class',
];

export function isDefault(storageClass: StorageClass): boolean {
  return DEFAULT_MARKS.some((key) => annotationOf(storageClass, key) === 'true');
}

/** An empty class name asks for no class. Only a missing one asks for the default. */
export function wantsDefaultClass(claim: PersistentVolumeClaim): boolean {
  return (annotationOf(claim, BETA_CLASS) ?? claim.spec?.storageClassName) === undefined;
}

/** Of several, the newest, and then the first by name. */
export function defaultClassOf(classes: readonly StorageClass[]): StorageClass | undefined {
  const createdAt = ({ metadata }: StorageClass): number =>
    Date.parse(metadata.creationTimestamp ?? '');
  return classes
    .filter(isDefault)
    .sort((a, b) => createdAt(b) - createdAt(a) || (a.metadata.name < b.metadata.name ? -1 : 1))[0];
}

/** Whether the scheduler chooses the volume, since it depends on the node. */
export function waitsForConsumer(storageClass: StorageClass | undefined): boolean {
  return storageClass?.volumeBindingMode === 'WaitForFirstConsumer';
}

export interface Circumstances {
  readonly storageClass: StorageClass | undefined;
  /** The names of the claim's pods that have no node. */
  readonly unscheduledPods: readonly string[];
  readonly mayProvision: boolean;
  readonly mayProvisionHostPath?: boolean;
}

/** What a claim that no volume fits waits for, and the provisioner to hand it to, if any. */
export function waitOf(
  claim: PersistentVolumeClaim,
  { storageClass, unscheduledPods, mayProvision, mayProvisionHostPath }: Circumstances,
): Obstacle & { readonly provisioner?: string } {
  const className = classOf(claim);
  if (waitsForConsumer(storageClass) && annotationOf(claim, SELECTED_NODE) === undefined) {
    const pods = `pod${unscheduledPods.length > 1 ? 's' : ''} ${unscheduledPods.toSorted().join()}`;
    return unscheduledPods.length > 0
      ? normal('WaitForPodScheduled', `waiting for ${pods} to be scheduled`)
      : normal('WaitForFirstConsumer', 'waiting for first consumer to be created before binding');
  }
  if (!className) {
    const message = 'no persistent volumes available for this claim and no storage class is set';
    return normal('FailedBinding', message);
  }
  if (!mayProvision)
    return { phase: 'Pending', message: 'no volume fits, and dynamic provisioning is disabled' };
  if (!storageClass) {
    const message = `storageclass.storage.k8s.io ${JSON.stringify(className)} not found`;
    return warning('ProvisioningFailed', message);
  }
  const provisioner =
    migratedPluginNamed(storageClass.provisioner)?.driver ?? storageClass.provisioner;
  if (provisioner === HOST_PATH) {
    const problem = mayProvisionHostPath
      ? whyNotProvisionable(claim, storageClass)
      : `Failed to create provisioner: provisioning in volume plugin "${HOST_PATH}" is disabled`;
    if (problem) return warning('ProvisioningFailed', problem);
    return { phase: 'Pending', message: 'a hostPath volume is being made for it', provisioner };
  }
  if (isInTree(provisioner))
    return warning('ProvisioningFailed', `no volume plugin matched name: ${provisioner}`);
  const message = `Waiting for a volume to be created either by the external provisioner '${provisioner}' or manually by the system administrator. If volume creation is delayed, please verify that the provisioner is running and correctly registered.`;
  return { ...normal('ExternalProvisioning', message), provisioner };
}

function normal(reason: string, message: string): Obstacle {
  return { phase: 'Pending', message, event: { type: 'normal', reason } };
}
