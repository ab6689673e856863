import { Pods } from '../../api/built-in.js';
import type { KubeObject } from '../../api/model.js';
import type { View } from '../../api/resource.js';
import type { DeleteOptions } from '../../client/client.js';
import { isAbsent, isConflictOn } from '../../client/errors.js';
import { nameOf, type Precondition, type Sender, type Write } from './write.js';

/** Lets a delete that meets a conflict be judged again. */
export interface Recheck<T> {
  /**
   * For an object that may keep changing. The delete is tried as with `ifUnchanged`. After a conflict
   * this judges a live read, and if it still condemns the object, the uid is enough.
   */
  readonly ifStill?: (live: T) => Promise<boolean> | boolean;
}

export function deletion<T extends KubeObject>(
  { client, tracker, readLive }: Sender,
  resource: View<T>,
  object: KubeObject,
  {
    ifUnchanged,
    ifStill,
    ...options
  }: Precondition & Recheck<T> & Omit<DeleteOptions, 'preconditions'>,
): Omit<Write<boolean>, 'pretend'> {
  const { metadata } = object;
  const { name, uid, resourceVersion } = metadata;
  const byUid = (): Promise<boolean> =>
    client
      .delete(resource, metadata, { ...options, preconditions: { uid } })
      .catch((error: unknown) => {
        if (isReplaced(error, name)) return false;
        throw error;
      });
  const byVersion = (): Promise<boolean> =>
    client
      .delete(resource, metadata, { ...options, preconditions: { uid, resourceVersion } })
      .catch(async (error: unknown) => {
        if (!ifStill || !isConflictOn(error, name)) throw error;
        const live = await readLive(resource, metadata);
        if (live?.metadata.uid !== uid) return false;
        if (await ifStill(live)) return byUid();
        throw error;
      });
  const send = ifUnchanged || ifStill ? byVersion : byUid;
  return {
    plan: { verb: 'delete', resource, ...nameOf(object), body: options },
    send: () => tracker.deleting(resource, object, send),
  };
}

export function eviction(
  { client, tracker }: Sender,
  pod: KubeObject,
  options: Pick<DeleteOptions, 'gracePeriodSeconds'>,
): Write<boolean> {
  const { name, uid } = pod.metadata;
  const deleteOptions = { ...options, preconditions: { uid } };
  const body = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: nameOf(pod),
    deleteOptions,
  };
  const send = (): Promise<boolean> =>
    client.postSubresource(Pods, pod.metadata, 'eviction', body).then(
      () => true,
      (error: unknown) => {
        if (isAbsent(error, name) || isReplaced(error, name)) return false;
        throw error;
      },
    );
  return {
    plan: {
      verb: 'create',
      resource: Pods,
      subresource: 'eviction',
      ...nameOf(pod),
      body: options,
    },
    pretend: () => true,
    send: () => tracker.deleting(Pods, pod, send),
  };
}

function isReplaced(error: unknown, name: string): boolean {
  return isConflictOn(error, name) && error.message.includes('UID');
}
