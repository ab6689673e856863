import { own, type WholeObject } from '@kcm/core';
import { migratedPluginNamed } from '@kcm/volume-sources';

/** On a claim that has been bound. Without its volume it is then lost, and gets no other. */
export const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
/** On the side of a binding that we chose, as opposed to one that a user reserved. */
export const BOUND_BY_CONTROLLER = 'pv.kubernetes.io/bound-by-controller';
export const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';
/** Tells a CSI driver that an in-tree plugin's object is now its own. */
export const MIGRATED_TO = 'pv.kubernetes.io/migrated-to';
export const PROVISIONER = 'volume.kubernetes.io/storage-provisioner';
export const BETA_PROVISIONER = 'volume.beta.kubernetes.io/storage-provisioner';
export const BETA_CLASS = 'volume.beta.kubernetes.io/storage-class';
/** The scheduler's sign that a claim's first consumer has a node. */
export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
/** The resizer's note of the size that the volume's file system still has. */
export const PRE_RESIZE_CAPACITY = 'volume.alpha.kubernetes.io/pre-resize-capacity';

export function annotationOf({ metadata }: WholeObject, key: string): string | undefined {
  return own(metadata.annotations, key);
}

/** `undefined` removes one. With nothing to change, this is the same object. */
export function annotated<T extends WholeObject>(
  object: T,
  changes: Readonly<Record<string, string | undefined>>,
): T {
  if (Object.keys(changes).every((key) => annotationOf(object, key) === changes[key]))
    return object;
  const entries = Object.entries({ ...object.metadata.annotations, ...changes });
  const annotations = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function withMigratedTo<T extends WholeObject>(object: T, provisioner?: string): T {
  if (provisioner === undefined) return object;
  return annotated(object, { [MIGRATED_TO]: migratedPluginNamed(provisioner)?.driver });
}

export function isInTree(provisioner: string): boolean {
  return provisioner.startsWith('kubernetes.io/');
}
