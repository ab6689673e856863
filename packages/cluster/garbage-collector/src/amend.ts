import { isAbsent, refusedFor, type Api, type KubeObject } from '@kcm/core';
import { referencesOf } from './fate.js';
import type { Vertex } from './graph.js';

const MOST_TRIES = 5;

/** Removes one finalizer, if the object still has it. */
export function liftFinalizer(api: Api, vertex: Vertex, finalizer: string): Promise<void> {
  return amend(api, vertex, ({ metadata: { finalizers = [] } }) =>
    finalizers.includes(finalizer)
      ? { finalizers: finalizers.filter((other) => other !== finalizer) }
      : undefined,
  );
}

/** Removes the references to some owners, if the object still has any. */
export function disown(api: Api, vertex: Vertex, owners: ReadonlySet<string>): Promise<void> {
  return amend(api, vertex, (object) => {
    const ownerReferences = referencesOf(object).filter(({ uid }) => !owners.has(uid));
    return ownerReferences.length < referencesOf(object).length ? { ownerReferences } : undefined;
  });
}

/**
 * A merge patch is the only kind that every resource takes, and it replaces a list whole. So it
 * names the version that it was made from, and is made again from a live read after a conflict.
 */
async function amend(
  api: Api,
  { view, object: known }: Vertex,
  edit: (object: KubeObject) => object | undefined,
): Promise<void> {
  const { name, uid } = known.metadata;
  let object: KubeObject | undefined = known;
  for (let tries = 1; object?.metadata.uid === uid; tries++) {
    const metadata = edit(object);
    if (!metadata) return;
    try {
      await api.patch(view, object, { metadata }, { ifUnchanged: true });
      return;
    } catch (error) {
      if (isAbsent(error, name)) return;
      if (!refusedFor(error, 'Conflict') || tries === MOST_TRIES) throw error;
    }
    object = await api.get(view, known.metadata);
  }
}
