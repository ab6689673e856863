import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { timestamp } from '../time/timestamp.js';

/** The deletes that one reconcile of a dry run has planned, so that its lists can show their outcome. */
export class PlannedDeletes {
  readonly #planned = new Set<string>();

  addObject({ id }: View, { metadata }: KubeObject): void {
    this.#planned.add(`${id} ${metadata.uid}`);
  }

  addCollection({ id }: View, namespace: string): void {
    this.#planned.add(`${id}/${namespace}`);
  }

  /** What would be left of a listed object: nothing, unless a finalizer holds it. */
  outcomeOf<T extends KubeObject>({ id }: View, object: T): T | undefined {
    const { metadata } = object;
    const { uid, namespace = '', finalizers, deletionTimestamp = timestamp(Date.now()) } = metadata;
    const isPlanned = this.#planned.has(`${id} ${uid}`) || this.#planned.has(`${id}/${namespace}`);
    if (!isPlanned) return object;
    return finalizers?.length
      ? { ...object, metadata: { ...metadata, deletionTimestamp } }
      : undefined;
  }
}
