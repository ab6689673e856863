import type { KubeObject, OwnerReference } from './model.js';
import type { View } from './resource.js';

/** The one owner that manages an object, if it has one. */
export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((reference) => reference.controller);
}

/** The reference that makes `owner` the controller of a dependent. */
export function controllerReference(
  resource: Pick<View, 'apiVersion' | 'kind'>,
  owner: KubeObject,
): OwnerReference {
  const { name, uid } = owner.metadata;
  const { apiVersion, kind } = resource;
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** Whether it has been deleted, and waits only for finalizers or a grace period. */
export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}
