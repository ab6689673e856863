import { setTimeout as sleep } from 'node:timers/promises';
import {
  inParallel,
  isTerminating,
  loggable,
  Namespaces,
  shareReads,
  type Api,
  type KubeObject,
} from '@kcm/core';
import { KindContent } from './kind-content.js';
import type { Kind } from './kinds.js';

const KINDS_AT_ONCE = 20;
const SINGLE_DELETES_AT_ONCE = 10;
/** A list that hangs holds up a pass for this long, which with a poll is still under 10 s. */
const LIST_TIMEOUT_MS = 4000;
const PATIENT_TIMEOUT_MS = 60_000;
const IN_BACKGROUND = { propagationPolicy: 'Background' } as const;

/** Deletes the content of one namespace, kind by kind, during one reconcile. */
export class ContentDeleter {
  readonly #name: string;
  readonly #readNamespace: () => Promise<KubeObject | undefined>;

  constructor(
    private readonly namespace: KubeObject,
    private readonly api: Api,
    private readonly isPatient: boolean,
  ) {
    const name = (this.#name = namespace.metadata.name);
    this.#readNamespace = shareReads(() => api.get(Namespaces.select(), { name }));
  }

  /**
   * Deletes what it can of some kinds and says what is left of each. An empty kind costs one request.
   * All are listed before any is deleted, so that the deletes share one read of the namespace.
   */
  async empty(kinds: readonly Kind[]): Promise<KindContent[]> {
    const settled: KindContent[] = [];
    const deletions: (() => Promise<KindContent>)[] = [];
    const look = async (kind: Kind): Promise<void> => {
      const content = kind.verbs.includes('list') ? await this.#look(kind) : undefined;
      if (!content) deletions.push(() => this.#emptyUnseen(kind));
      else if (content.deletable.length > 0) deletions.push(() => this.#emptySeen(kind, content));
      else settled.push(content);
    };
    await inParallel(kinds, look, KINDS_AT_ONCE);
    return [...settled, ...(await inParallel(deletions, (run) => run(), KINDS_AT_ONCE))];
  }

  async #emptySeen(kind: Kind, first: KindContent): Promise<KindContent> {
    let content = first;
    if (kind.verbs.includes('deletecollection')) {
      const error = await this.#delete(() => this.#deleteAll(kind));
      content = await this.#look(kind);
      if (error === undefined) return content;
    }
    // A bulk delete stops at its deadline, or at the first object that admission protects.
    const { deletable } = content;
    if (deletable.length === 0) return content;
    const deleteOne = (item: KubeObject): Promise<boolean> =>
      this.api.delete(kind.view, item, IN_BACKGROUND);
    const error = await this.#delete(() =>
      inParallel(deletable, deleteOne, SINGLE_DELETES_AT_ONCE),
    );
    content = await this.#look(kind);
    if (content.deletable.length > 0) content.deleteError = error;
    return content;
  }

  /** For a kind that cannot be listed, a successful bulk delete is all the evidence there is. */
  async #emptyUnseen(kind: Kind): Promise<KindContent> {
    const content = new KindContent(kind);
    content.listError = await this.#delete(() => this.#deleteAll(kind));
    return content;
  }

  async #look(kind: Kind): Promise<KindContent> {
    if (!this.isPatient) return this.#list(kind, LIST_TIMEOUT_MS);
    const patient = this.#list(kind, PATIENT_TIMEOUT_MS);
    let content = await firstInTime([patient]);
    // A request can stay hung after its server is mended or removed, so new ones go out beside it.
    while (!content) content = await firstInTime([patient, this.#list(kind, 2 * LIST_TIMEOUT_MS)]);
    return content;
  }

  async #list(kind: Kind, timeoutMs: number): Promise<KindContent> {
    const content = new KindContent(kind);
    try {
      const options = { namespace: this.#name, timeoutMs };
      await this.api.scan(kind.view, options, (item) => {
        content.add(item);
      });
    } catch (error) {
      // Even a 404 proves nothing. A kind that has really gone is missing from the next discovery.
      content.listError = loggable(error);
    }
    return content;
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

function firstInTime(lists: readonly Promise<KindContent>[]): Promise<KindContent | undefined> {
  return Promise.race([...lists, sleep(LIST_TIMEOUT_MS, undefined, { ref: false })]);
}

/** The namespace that was being emptied no longer exists, though another may have its name. */
export class NamespaceGone extends Error {}
