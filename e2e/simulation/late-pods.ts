import type { Revision } from './api/store.js';

/**
 * Whether a pod or ReplicaSet that is one too many comes from a create which no manager could have called off.
 * The create had failed in its sender's eyes, and landed only after its owner had changed its
 * spec, or after a second try had made the pod and that had been deleted.
 * `docs/guarantees.md` leaves this out of the promise.
 * @param meanwhile The writes since the create was sent.
 */
export function wasOvertaken(
  { object, before }: Revision,
  meanwhile: readonly Revision[],
): boolean {
  const { name, ownerReferences: [owner] = [] } = object.metadata;
  if (!['Pod', 'ReplicaSet'].includes(object.kind) || before || !owner) return false;
  return meanwhile.some(({ before, after }) =>
    before?.metadata.uid === owner.uid
      ? before?.metadata.generation !== after?.metadata.generation
      : before?.kind === 'Pod' &&
        before.metadata.name === name &&
        !!after?.metadata.deletionTimestamp,
  );
}
