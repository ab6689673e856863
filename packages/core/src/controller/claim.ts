import type { KubeObject, OwnerReference } from '../api/model.js';
import { controllerOf, controllerReference, isTerminating } from '../api/owners.js';
import { defineResource, type View } from '../api/resource.js';
import { matchesSelector, type Labels, type LabelSelector } from '../api/selector.js';
import { own } from '../api/values.js';
import { isAbsent, isConflictOn } from '../client/errors.js';
import { IS_NOT_TERMINATING, replaceList, type JsonPatchOperation } from '../client/json-patch.js';
import type { Api } from './api.js';
import { inParallel } from './batches.js';
import type { Labelled } from './indexes.js';
import type { Selecting } from './relations.js';

/** An owner, and the objects that it may adopt or release. */
export interface Claim<T extends Labelled> {
  readonly owner: Selecting;
  readonly ownerResource: View;
  readonly resource: View<T>;
  /** What an `adoptable` relation found. */
  readonly candidates: readonly T[];
  /** A finalizer that an orphan gains in the same write that adopts it. */
  readonly finalizer?: string;
}

/** What `tryClaim` resolves to. */
export interface Claimed<T> {
  /** What the owner now controls. */
  readonly controlled: T[];
  /** What may yet turn out to be its own. Make no replacement for these, and do not change them. */
  readonly undecided: T[];
}

/** A JSON patch may have 10,000 operations. */
const MOST_LABEL_TESTS = 1000;

/**
 * Adopts the orphans that an owner's selector matches, releases its dependents that it does not,
 * and resolves to what it then controls. It needs `get` on the owner and `patch` on dependents.
 * It throws if any of those writes fails.
 */
export async function claim<T extends Labelled>(api: Api, request: Claim<T>): Promise<T[]> {
  const { controlled } = await adoptAndRelease(api, request, (error) => {
    throw error;
  });
  return controlled;
}

/** Like `claim`, but a write that fails lets the reconcile go on, and fails it when it ends. */
export function tryClaim<T extends Labelled>(api: Api, request: Claim<T>): Promise<Claimed<T>> {
  return adoptAndRelease(api, request, (error) => {
    api.failLater(error);
  });
}

async function adoptAndRelease<T extends Labelled>(
  api: Api,
  { owner, ownerResource, resource, candidates, finalizer }: Claim<T>,
  onFailure: (error: unknown) => void,
): Promise<Claimed<T>> {
  const { uid } = owner.metadata;
  const selector = owner.spec?.selector;
  const controlled: T[] = [];
  const undecided: T[] = [];
  const toRelease: T[] = [];
  const toAdopt: T[] = [];
  for (const object of candidates) {
    const controller = controllerOf(object);
    const matches = matchesSelector(selector, object.metadata.labels);
    if (controller?.uid === uid) (matches ? controlled : toRelease).push(object);
    else if (!controller && matches && !isTerminating(object)) toAdopt.push(object);
  }
  if (isTerminating(owner) || toRelease.length + toAdopt.length === 0)
    return { controlled, undecided };

  const setOwners = async (object: T, added: OwnerReference[]): Promise<T[]> => {
    const { name, labels, ownerReferences, finalizers = [] } = object.metadata;
    const isAdoption = added.length > 0;
    const others = ownerReferences?.filter((other) => other.uid !== uid) ?? [];
    try {
      const patched = await api.jsonPatch(resource, object, [
        ...(isAdoption ? [IS_NOT_TERMINATING] : []),
        ...labelTests(selector, labels),
        ...(isAdoption && finalizer
          ? replaceList('finalizers', finalizers, [...new Set([...finalizers, finalizer])])
          : []),
        ...replaceList('ownerReferences', ownerReferences, [...others, ...added]),
      ]);
      return [patched];
    } catch (error) {
      if (isAbsent(error, name)) return [];
      // A dependent that has changed since it was judged may match again.
      if (isAdoption || isConflictOn(error, name)) undecided.push(object);
      onFailure(error);
      return [];
    }
  };
  await inParallel(toRelease, (object) => setOwners(object, []));
  if (toAdopt.length === 0) return { controlled, undecided };
  await assertAlive(api, ownerResource, owner);
  const reference = controllerReference(ownerResource, owner);
  const adopted = await inParallel(toAdopt, (object) => setOwners(object, [reference]));
  return { controlled: [...controlled, ...adopted.flat()], undecided };
}

/** Holds while the labels that the selector reads are as they were seen, whatever happens to the rest. */
function labelTests(
  selector: LabelSelector | undefined,
  labels: Labels = {},
): JsonPatchOperation[] {
  const path = ['metadata', 'labels'];
  if (Object.keys(labels).length === 0) return [{ op: 'test', path, value: undefined }];
  const keys = [
    ...Object.keys(selector?.matchLabels ?? {}),
    ...(selector?.matchExpressions ?? []).map(({ key }) => key),
  ];
  if (keys.length > MOST_LABEL_TESTS) return [{ op: 'test', path, value: labels }];
  return keys.map((key) => ({ op: 'test', path: [...path, key], value: own(labels, key) }));
}

/** The collector orphans the dependents of a deleted owner. Adopted back from a stale cache, they would be deleted with it. */
async function assertAlive(api: Api, resource: View, { metadata }: KubeObject): Promise<void> {
  const live = await api.get(defineResource(resource).select(), metadata);
  if (live?.metadata.uid !== metadata.uid || isTerminating(live)) {
    throw new Error(`${resource.kind} ${metadata.name} is being deleted, and adopts nothing`);
  }
}
