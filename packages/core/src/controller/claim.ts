import type { KubeObject, OwnerReference } from '../api/model.js';
import { controllerOf, controllerReference, isTerminating } from '../api/owners.js';
import { defineResource, type View } from '../api/resource.js';
import { matchesSelector } from '../api/selector.js';
import { isAbsent } from '../client/errors.js';
import type { Api } from './api.js';
import { inParallel } from './batches.js';
import type { Labelled } from './indexes.js';
import type { Selecting } from './relations.js';

export interface Claim<T extends Labelled> {
  readonly owner: Selecting;
  readonly ownerResource: View;
  readonly resource: View<T>;
  /** What an `adoptable` relation found. */
  readonly candidates: readonly T[];
}

/**
 * Adopts the orphans that an owner's selector matches, releases its dependents that it does not,
 * and resolves to what it then controls. It needs `get` on the owner and `patch` on dependents.
 */
export async function claim<T extends Labelled>(api: Api, request: Claim<T>): Promise<T[]> {
  const { owner, ownerResource, resource, candidates } = request;
  const { uid } = owner.metadata;
  const kept: T[] = [];
  const strays: T[] = [];
  const orphans: T[] = [];
  for (const object of candidates) {
    const controller = controllerOf(object);
    const matches = matchesSelector(owner.spec?.selector, object.metadata.labels);
    if (controller?.uid === uid) (matches ? kept : strays).push(object);
    else if (!controller && matches && !isTerminating(object)) orphans.push(object);
  }
  if (isTerminating(owner) || strays.length + orphans.length === 0) return kept;

  const setOwners = async (object: T, added: OwnerReference[]): Promise<T[]> => {
    const others = object.metadata.ownerReferences?.filter((other) => other.uid !== uid) ?? [];
    const changes = { metadata: { ownerReferences: [...others, ...added] } };
    try {
      return [await api.patch(resource, object, changes, { ifUnchanged: true })];
    } catch (error) {
      if (isAbsent(error, object.metadata.name)) return [];
      throw error;
    }
  };
  await inParallel(strays, (object) => setOwners(object, []));
  if (orphans.length === 0) return kept;
  await assertAlive(api, ownerResource, owner);
  const reference = controllerReference(ownerResource, owner);
  return [
    ...kept,
    ...(await inParallel(orphans, (object) => setOwners(object, [reference]))).flat(),
  ];
}

/** The collector orphans the dependents of a deleted owner. Adopted back from a stale cache, they would be deleted with it. */
async function assertAlive(api: Api, resource: View, { metadata }: KubeObject): Promise<void> {
  const live = await api.get(defineResource(resource).select(), metadata);
  if (live?.metadata.uid !== metadata.uid || isTerminating(live)) {
    throw new Error(`${resource.kind} ${metadata.name} is being deleted, and adopts nothing`);
  }
}
