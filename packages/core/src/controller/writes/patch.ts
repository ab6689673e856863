import type { Applied, KubeObject, WholeObject } from '../../api/model.js';
import { defineResource, type Resource, type View } from '../../api/resource.js';
import { isRecord } from '../../api/values.js';
import { conflictOn } from '../../client/errors.js';
import { didNotApply, encodeOperations, type JsonPatchOperation } from '../../client/json-patch.js';
import { asIfCreated } from '../planned-write.js';
import { nameOf, type Precondition, type Sender, type Write } from './write.js';

export function patching<T extends KubeObject>(
  { client, tracker }: Sender,
  resource: View<T>,
  object: T,
  changes: Readonly<Record<string, unknown>>,
  options: Precondition & { readonly type?: 'merge' | 'strategic'; readonly subresource?: string },
): Write<T> {
  const { subresource, type: patchType } = options;
  const { uid, resourceVersion } = object.metadata;
  const metadata = {
    ...(isRecord(changes.metadata) && changes.metadata),
    uid,
    ...(options.ifUnchanged && { resourceVersion }),
  };
  const send = (): Promise<T> =>
    client.patch(resource, object.metadata, { ...changes, metadata }, options);
  return {
    plan: { verb: 'patch', resource, subresource, ...nameOf(object), body: changes, patchType },
    pretend: () => object,
    send: () => tracker.updating(resource, object, send),
  };
}

export function jsonPatching<T extends KubeObject>(
  { client, tracker, readLive }: Sender,
  resource: View<T>,
  object: T,
  operations: readonly JsonPatchOperation[],
  subresource: string | undefined,
): Write<T> {
  const { metadata } = object;
  const body = encodeOperations([
    { op: 'test', path: '/metadata/uid', value: metadata.uid },
    ...operations,
  ]);
  const send = (): Promise<T> =>
    client
      .patch(resource, metadata, body, { type: 'json', subresource })
      .catch(async (cause: unknown) => {
        if (!didNotApply(cause)) throw cause;
        // A patch that is simply wrong gets the same answer, and must not pass for a stale cache.
        const live = await readLive(defineResource(resource).select(), metadata);
        if (live?.metadata.resourceVersion !== metadata.resourceVersion) {
          throw conflictOn(resource, metadata.name);
        }
        const problem = 'a test fails or a path is missing, though the object has not changed';
        throw new Error(`cannot patch ${resource.id} ${metadata.name}: ${problem}`, { cause });
      });
  return {
    plan: { verb: 'patch', resource, subresource, ...nameOf(object), body, patchType: 'json' },
    pretend: () => object,
    send: () => tracker.updating(resource, object, send),
  };
}

export function application<T extends WholeObject>(
  { client, tracker }: Sender,
  resource: Resource<T>,
  fields: Applied<T>,
  options: { readonly force?: boolean; readonly subresource?: string },
): Write<T> {
  const { apiVersion, kind } = resource;
  const { namespace, name, uid, resourceVersion = '0' } = fields.metadata;
  const { subresource } = options;
  const at = { namespace, name };
  const body = { apiVersion, kind, ...fields };
  const send = (): Promise<T> => client.patch(resource, at, body, { ...options, type: 'apply' });
  return {
    plan: { verb: 'patch', resource, subresource, ...at, body, patchType: 'apply' },
    pretend: (before) =>
      asIfCreated(resource, {
        ...before,
        ...body,
        metadata: { ...before?.metadata, ...body.metadata },
      }) as T,
    send: () =>
      uid === undefined
        ? tracker.creating(resource, at, send)
        : tracker.updating(resource, { metadata: { ...at, uid, resourceVersion } }, send),
  };
}
