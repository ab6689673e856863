import { hasFinalizer, isTerminating, type KubeObject, type OwnerReference } from '@kcm/core';

/** The apiserver adds one of these when it is asked to delete with that policy. */
export const ORPHAN = 'orphan';
export const FOREGROUND = 'foregroundDeletion';

/**
 * A `waiting` owner is being deleted in the foreground, so its dependents go first. An `orphaned`
 * one was deleted with the orphan policy, so its dependents stay.
 */
export type OwnerState = 'alive' | 'waiting' | 'orphaned' | 'gone' | 'unknown';

export type Policy = 'Background' | 'Foreground' | 'Orphan';

export type Decision =
  | { readonly action: 'keep' }
  | { readonly action: 'unlink'; readonly remaining: readonly OwnerReference[] }
  | { readonly action: 'delete'; readonly policy: Policy };

export function referencesOf({ metadata }: KubeObject): readonly OwnerReference[] {
  return metadata.ownerReferences ?? [];
}

/** Whether it is being deleted, and waits for its dependents to be deleted. */
export function isWaiting(object: KubeObject): boolean {
  return isTerminating(object) && hasFinalizer(object, FOREGROUND);
}

/** Whether it is being deleted, and waits for its dependents to be set free. */
export function isOrphaning(object: KubeObject): boolean {
  return isTerminating(object) && hasFinalizer(object, ORPHAN);
}

/** @param found The object that has the name in the reference, if any does. */
export function stateOf(reference: OwnerReference, found: KubeObject | undefined): OwnerState {
  if (found?.metadata.uid !== reference.uid) return 'gone';
  return isWaiting(found) ? 'waiting' : 'alive';
}

/** @param states The state of each of the object's owners, in the order of its references. */
export function decide(
  object: KubeObject,
  states: readonly OwnerState[],
  hasDependents: boolean,
): Decision {
  const remaining = referencesOf(object).filter(
    (_, i) => states[i] === 'alive' || states[i] === 'unknown',
  );
  if (states.includes('orphaned')) return { action: 'unlink', remaining };
  if (states.includes('unknown') || states.every((state) => state === 'alive')) {
    return { action: 'keep' };
  }
  // A waiting owner loses its reference too, or it would wait for an object that is staying.
  if (remaining.length > 0) return { action: 'unlink', remaining };
  // Any other policy would strip this finalizer, and take the dependents that it protects.
  if (hasFinalizer(object, ORPHAN)) return { action: 'delete', policy: 'Orphan' };
  const mustWait =
    hasFinalizer(object, FOREGROUND) || (hasDependents && states.includes('waiting'));
  return { action: 'delete', policy: mustWait ? 'Foreground' : 'Background' };
}
