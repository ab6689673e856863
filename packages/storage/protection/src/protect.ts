import {
  addFinalizer,
  hasFinalizer,
  isTerminating,
  removeFinalizer,
  type Pass,
  type Resource,
  type WholeObject,
} from '@kcm/core';

/** A user that only a live read saw may come and go in a gap of the watch, and wake nothing. */
const RECHECK_MS = 60_000;
const MOST_NAMED = 5;

/** What keeps the objects of one kind from being deleted. */
export interface Protection<T extends WholeObject> {
  readonly kind: Resource<T>;
  readonly finalizer: string;
  /** Why the object may not go, as far as the caches know. */
  readonly reasonToKeep: () => string | undefined;
  /** The same from a live read, if the reason lies in other objects. A cache may lack a new user. */
  readonly liveReasonToKeep?: () => Promise<string | undefined>;
  readonly reasonToRelease: string;
}

/** Keeps a finalizer on an object until it is deleted and nothing uses it. */
export async function protect<T extends WholeObject>(
  object: NoInfer<T>,
  { api, explain, requeueAfter }: Pass,
  { kind, finalizer, reasonToKeep, liveReasonToKeep, reasonToRelease }: Protection<T>,
): Promise<void> {
  await addFinalizer(api, kind, object, finalizer);
  if (!isTerminating(object) || !hasFinalizer(object, finalizer)) return;
  const cached = reasonToKeep();
  const reason = cached ?? (await liveReasonToKeep?.());
  explain(reason ?? reasonToRelease);
  // The update carries the version that was judged, so it fails if the object has since changed.
  if (!reason) await removeFinalizer(api, kind, object, finalizer);
  else if (!cached) requeueAfter(RECHECK_MS);
}

/** The first few names, and how many more there are. */
export function listOf(names: readonly string[]): string {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  return names.slice(0, MOST_NAMED).join(', ') + more;
}
