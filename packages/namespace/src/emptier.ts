import {
  inParallel,
  isTerminating,
  loggable,
  Namespaces,
  shareReads,
  type Api,
  type KubeObject,
} from '@kcm/core';
import { Finding } from './finding.js';
import type { Kind } from './kinds.js';

const SINGLE_DELETES_AT_ONCE = 10;
const IN_BACKGROUND = { propagationPolicy: 'Background' } as const;

/** Deletes the content of one namespace, kind by kind, during one reconcile. */
export class Emptier {
  readonly #name: string;
  readonly #readNamespace: () => Promise<KubeObject | undefined>;

  constructor(
    private readonly namespace: KubeObject,
    private readonly api: Api,
    private readonly isDryRun: boolean,
  ) {
    const name = (this.#name = namespace.metadata.name);
    this.#readNamespace = shareReads(() => api.get(Namespaces.select(), { name }));
  }

  /** Deletes what it can of a kind and says what is left. An empty kind costs one request. */
  async empty(kind: Kind): Promise<Finding> {
    if (!kind.verbs.includes('list')) return this.#emptyUnseen(kind);
    let finding = await this.#look(kind);
    if (finding.deletable.length > 0 && kind.verbs.includes('deletecollection')) {
      const error = await this.#delete(() => this.#deleteAll(kind));
      if (this.isDryRun) return finding.byFinalizer.size > 0 ? finding : new Finding(kind);
      finding = await this.#look(kind);
      if (error === undefined) return finding;
    }
    // A bulk delete stops at its deadline, or at the first object that admission protects.
    const { deletable } = finding;
    if (deletable.length === 0) return finding;
    const deleteOne = (item: KubeObject): Promise<boolean> =>
      this.api.delete(kind.view, item, IN_BACKGROUND);
    const error = await this.#delete(() =>
      inParallel(deletable, deleteOne, SINGLE_DELETES_AT_ONCE),
    );
    if (!this.isDryRun) finding = await this.#look(kind);
    if (finding.deletable.length > 0) finding.deleteError = error;
    return finding;
  }

  /** For a kind that cannot be listed, a successful bulk delete is all the evidence there is. */
  async #emptyUnseen(kind: Kind): Promise<Finding> {
    const finding = new Finding(kind);
    finding.listError = await this.#delete(() => this.#deleteAll(kind));
    return finding;
  }

  async #look(kind: Kind): Promise<Finding> {
    const finding = new Finding(kind);
    try {
      await this.api.scan(kind.view, { namespace: this.#name }, (item) => {
        finding.add(item);
      });
    } catch (error) {
      // Even a 404 proves nothing. A kind that has really gone is missing from the next discovery.
      finding.listError = loggable(error);
    }
    return finding;
  }

  #deleteAll(kind: Kind): Promise<void> {
    return this.api.deleteCollection(kind.view, this.#name, IN_BACKGROUND);
  }

  /**
   * Resolves to why `send` failed, if it did. The namespace is read after the list and just before
   * the delete, which proves that what was listed belongs to it and not to a successor of its name.
   */
  async #delete(send: () => Promise<unknown>): Promise<string | undefined> {
    const live = await this.#readNamespace();
    if (live?.metadata.uid !== this.namespace.metadata.uid || !isTerminating(live)) {
      throw new NamespaceGone();
    }
    return send().then(() => undefined, loggable);
  }
}

/** The namespace that was being emptied no longer exists, though another may have its name. */
export class NamespaceGone extends Error {}
