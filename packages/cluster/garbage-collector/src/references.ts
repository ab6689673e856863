import {
  isAbsent,
  hasReason,
  removeFinalizer,
  replaceList,
  type Api,
  type KubeObject,
  type OwnerReference,
} from '@kcm/core';
import { referencesOf } from './decision.js';
import type { Vertex } from './graph.js';

const MOST_TRIES = 5;

/** It conflicts only if the object's references have changed. */
export function setReferences(
  api: Api,
  { view, object }: Vertex,
  wanted: readonly OwnerReference[],
): Promise<void> {
  const operations = replaceList('ownerReferences', referencesOf(object), wanted);
  return unlessGone(object, api.jsonPatch(view, object, operations));
}

/** Removes one owner's reference. After a conflict it reads live, since the kind's watch may be down. */
export async function removeReference(api: Api, dependent: Vertex, owner: string): Promise<void> {
  const { view, object: known } = dependent;
  let object: KubeObject | undefined = known;
  for (let tries = 1; object && object.metadata.uid === known.metadata.uid; tries++) {
    const others = referencesOf(object).filter(({ uid }) => uid !== owner);
    try {
      if (others.length < referencesOf(object).length) {
        await setReferences(api, { view, object }, others);
      }
      return;
    } catch (error) {
      if (!hasReason(error, 'Conflict') || tries === MOST_TRIES) throw error;
    }
    object = await api.get(view, known.metadata);
  }
}

export function liftFinalizer(api: Api, owner: Vertex, finalizer: string): Promise<void> {
  return unlessGone(owner.object, removeFinalizer(api, owner.view, owner.object, finalizer));
}

async function unlessGone({ metadata }: KubeObject, write: Promise<unknown>): Promise<void> {
  try {
    await write;
  } catch (error) {
    if (!isAbsent(error, metadata.name)) throw error;
  }
}
