import {
  ApiError,
  compareVersions,
  inParallel,
  isAbsent,
  keyOf,
  loggable,
  type Api,
  type KubeObject,
  type View,
} from '@kcm/core';

const MOST_IN_ONE_RECONCILE = 500;
const CONCURRENCY = 10;
/** The answers that are about the object itself, and would be the same the next time. */
const REFUSALS = new Set([400, 403, 413, 422]);

/** Works through the objects that have not been written since a migration began. */
export class Rewriter {
  /** In the order in which they will be tried. */
  readonly #pending: Set<KubeObject>;
  #refused = 0;
  #firstRefusal = '';

  constructor(objects: readonly KubeObject[], since: string) {
    const isNewer = ({ metadata }: KubeObject): boolean =>
      (compareVersions(metadata.resourceVersion, since) ?? 0) > 0;
    this.#pending = new Set(objects.filter((object) => !isNewer(object)));
  }

  get remaining(): number {
    return this.#pending.size;
  }

  /** Why the migration cannot succeed. */
  get failure(): string | undefined {
    if (this.#refused === 0) return undefined;
    return `${String(this.#refused)} of the objects could not be rewritten, such as ${this.#firstRefusal}`;
  }

  /** After an error that may pass, it starts no more writes, and that object goes to the back. */
  async advance(api: Api, view: View): Promise<void> {
    const batch = [];
    for (const object of this.#pending) if (batch.push(object) === MOST_IN_ONE_RECONCILE) break;
    let hasFailed = false;
    const attempt = async (object: KubeObject): Promise<void> => {
      if (hasFailed) return;
      this.#pending.delete(object);
      try {
        await this.#rewrite(api, view, object);
      } catch (error) {
        hasFailed = true;
        this.#pending.add(object);
        throw error;
      }
    };
    await inParallel(batch, attempt, CONCURRENCY);
  }

  /** An empty patch changes and creates nothing, but the server stores the object anew if its encoding or key is old. */
  async #rewrite(api: Api, view: View, object: KubeObject): Promise<void> {
    const { metadata } = object;
    try {
      await api.patch(view, object, {});
    } catch (error) {
      if (isAbsent(error, metadata.name)) return;
      if (!(error instanceof ApiError) || !(REFUSALS.has(error.code) || error.code === 409)) {
        throw error;
      }
      // A later object of the same name refuses the uid, and is stored in the new way already.
      const live = await api.find(view, metadata);
      if (live?.metadata.uid !== metadata.uid) return;
      if (error.code === 409) throw error;
      if (this.#refused++ === 0) this.#firstRefusal = `${keyOf(metadata)}: ${loggable(error)}`;
    }
  }
}
