import type { KubeObject, WholeObject } from '../api/model.js';
import { isTerminating } from '../api/owners.js';
import type { Resource } from '../api/resource.js';
import type { Api } from './api.js';

export function hasFinalizer({ metadata }: KubeObject, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

/**
 * Adds a finalizer with an update, unless the object has it or is terminating, when the server
 * accepts no new one. Resolves to the version that any further write must start from.
 */
export async function addFinalizer<T extends WholeObject>(
  api: Api,
  resource: Resource<T>,
  object: NoInfer<T>,
  finalizer: string,
): Promise<T> {
  if (hasFinalizer(object, finalizer) || isTerminating(object)) return object;
  const finalizers = [...(object.metadata.finalizers ?? []), finalizer];
  return api.update(resource, { ...object, metadata: { ...object.metadata, finalizers } });
}

/** Removes one finalizer with an update, which conflicts if the object has changed since it was judged. */
export async function removeFinalizer<T extends WholeObject>(
  api: Api,
  resource: Resource<T>,
  object: NoInfer<T>,
  finalizer: string,
): Promise<T> {
  if (!hasFinalizer(object, finalizer)) return object;
  const finalizers = object.metadata.finalizers?.filter((name) => name !== finalizer);
  return api.update(resource, { ...object, metadata: { ...object.metadata, finalizers } });
}
