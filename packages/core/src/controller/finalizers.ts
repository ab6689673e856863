import type { KubeObject, WholeObject } from '../api/model.js';
import { isTerminating } from '../api/owners.js';
import { defineResource, type View } from '../api/resource.js';
import { IS_NOT_TERMINATING, replaceList, type JsonPatchOperation } from '../client/json-patch.js';
import type { Api } from './api.js';

/** Whether this finalizer is among those of the object. */
export function hasFinalizer({ metadata }: KubeObject, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

/**
 * Adds a finalizer, unless the object has it or is terminating, when the server accepts no new one.
 * Resolves to the version that any further write must start from. It writes as `removeFinalizer` does.
 */
export async function addFinalizer<T extends KubeObject>(
  api: Api,
  resource: View<T>,
  object: NoInfer<T>,
  finalizer: string,
): Promise<T> {
  if (hasFinalizer(object, finalizer) || isTerminating(object)) return object;
  const finalizers = [...(object.metadata.finalizers ?? []), finalizer];
  return setFinalizers(api, resource, object, finalizers, [IS_NOT_TERMINATING]);
}

/**
 * Removes one finalizer. A whole object is updated, which conflicts if it has changed at all since it
 * was judged. A projection is patched, which conflicts only if its finalizers have. A controller with
 * only the other permission uses that, and needs `get` to update a projection.
 */
export async function removeFinalizer<T extends KubeObject>(
  api: Api,
  resource: View<T>,
  object: NoInfer<T>,
  finalizer: string,
): Promise<T> {
  if (!hasFinalizer(object, finalizer)) return object;
  const finalizers = object.metadata.finalizers?.filter((name) => name !== finalizer) ?? [];
  return setFinalizers(api, resource, object, finalizers, []);
}

async function setFinalizers<T extends KubeObject>(
  api: Api,
  view: View<T>,
  object: T,
  finalizers: readonly string[],
  tests: readonly JsonPatchOperation[],
): Promise<T> {
  const { name, uid, resourceVersion, finalizers: seen } = object.metadata;
  const isProjection = view.shape.fields !== undefined;
  const may = (verb: string): boolean => api.may(verb, { ...view, name });
  if (may('patch') && (isProjection || !may('update'))) {
    return api.jsonPatch(view, object, [...tests, ...replaceList('finalizers', seen, finalizers)]);
  }
  const resource = defineResource(view);
  const live = isProjection ? await api.get(resource, object.metadata) : object;
  if (live?.metadata.uid !== uid) throw api.outdated(view, object);
  const metadata = { ...live.metadata, resourceVersion, finalizers };
  return api.update(resource, { ...(live as WholeObject), metadata }, { answer: view });
}
