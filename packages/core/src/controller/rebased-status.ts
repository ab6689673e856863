import type { WholeObject } from '../api/model.js';
import type { Resource } from '../api/resource.js';
import { isConflictOn } from '../client/errors.js';
import type { Api } from './api.js';

const MOST_TRIES = 5;

/** A new status, in a form that can be put on a newer version of its object. */
export interface StatusChange<T> {
  /** The object with its new status. */
  readonly apply: (base: T) => T;
  /** Whether what the new status rests on is the same in a newer version. */
  readonly holdsFor: (newer: T) => boolean;
}

/**
 * Updates the status of an object that may keep changing in other ways, for a role without `patch`.
 * After a conflict it tries again on a live read, as long as the change holds for that. It needs `get`.
 */
export async function updateStatusRebasing<T extends WholeObject>(
  api: Api,
  resource: Resource<T>,
  object: NoInfer<T>,
  { apply, holdsFor }: StatusChange<NoInfer<T>>,
): Promise<void> {
  const { name, uid } = object.metadata;
  for (let base = object, tries = 1; ; tries++) {
    try {
      await api.updateStatus(resource, apply(base));
      return;
    } catch (error) {
      const mayRetry = isConflictOn(error, name) && tries < MOST_TRIES;
      const live = mayRetry ? await api.get(resource, object.metadata) : undefined;
      if (live?.metadata.uid !== uid || !holdsFor(live)) throw error;
      base = live;
    }
  }
}
