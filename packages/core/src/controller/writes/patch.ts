import type { KubeObject } from '../../api/model.js';
import { defineResource, type View } from '../../api/resource.js';
import { isRecord } from '../../api/values.js';
import { conflictOn } from '../../client/errors.js';
import { didNotApply, encodeOperations, type JsonPatchOperation } from '../../client/json-patch.js';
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
