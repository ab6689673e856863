import type { Informer } from '../cache/informer.js';
import { DecodeError } from '../codec/codec.js';
import { describeWrite } from './planned-write.js';
import type { Write } from './writes/write.js';

/**
 * Refuses a write that may rest on an object which cannot be decoded, and of which the cache has only
 * an old copy or the metadata. That is any write to the object. It is also any deletion beside it, since
 * nothing tells what a reconcile has read: an old copy of one pod may have condemned another.
 * @param informers Those that the controller reads.
 */
export function refuseIfOnUnknown(
  plan: Write<unknown>['plan'],
  informers: Iterable<{ informer: Informer }>,
): void {
  const { verb, subresource, resource, namespace, name } = plan;
  const isDeletion = verb === 'delete' || subresource === 'eviction';
  for (const { informer } of informers) {
    const { unreadable, view } = informer;
    const isSameKind = view.id === resource.id && name !== undefined;
    const unknown = isDeletion
      ? unreadable.beside(namespace)
      : isSameKind && unreadable.get({ namespace, name });
    if (unknown) {
      throw new DecodeError(
        `will not ${describeWrite(plan)}: among ${view.id}, ${unknown.message}`,
      );
    }
  }
}
