import type { KubeObject, ObjectName } from '../api/model.js';
import { defineResource, type View } from '../api/resource.js';
import type { Informer } from '../cache/informer.js';
import { Settling } from '../cache/settling.js';
import { isAbsent, isConflictOn, isOutcomeUnknown, hasReason } from '../client/errors.js';
import type { Reader } from '../client/reader.js';
import type { Journal } from './journal.js';

export interface TrackerContext {
  /** Reads as the informers do, to learn what came of a write. */
  readonly sharedReader: Reader;
  /** The controller's informers that could hold an object of this kind and name. */
  readonly informersFor: (view: View, at: ObjectName) => Informer[];
}

/** What a write is about: a name, and the version of the object that it was decided on, if any. */
interface Subject {
  readonly view: View;
  readonly at: ObjectName;
  readonly known?: KubeObject;
}

/** Sends the writes of one reconcile, and notes in its journal what the cache must show after each. */
export class WriteTracker {
  constructor(
    private readonly context: TrackerContext,
    private readonly journal: Journal,
  ) {}

  /** A create under a generated name, which is simply replaced if it is taken. */
  creating<T extends KubeObject>(view: View, at: ObjectName, send: () => Promise<T>): Promise<T> {
    return this.#track({ view, at }, send, (settling, stored) => settling.stored(stored));
  }

  /** A name that is taken is a conflict like any other: the cache is behind, so wait for it. */
  async creatingNamed<T extends KubeObject>(
    view: View,
    at: ObjectName,
    send: () => Promise<T>,
  ): Promise<T> {
    try {
      return await this.creating(view, at, send);
    } catch (error) {
      const settlings = hasReason(error, 'AlreadyExists') ? this.#settlings(view, at) : [];
      for (const settled of settlings.flatMap((settling) => settling.taken() ?? [])) {
        this.journal.markStale(error);
        this.journal.parkUntil(settled);
      }
      throw error;
    }
  }

  /** A write whose answer is the new version of `known`. */
  updating<T extends KubeObject>(
    view: View,
    known: KubeObject,
    send: () => Promise<T>,
  ): Promise<T> {
    return this.#track({ view, at: known.metadata, known }, send, (settling, stored) =>
      settling.stored(stored),
    );
  }

  /** A write that changes `known`, and answers with something else. */
  async changing(view: View, known: KubeObject, send: () => Promise<unknown>): Promise<void> {
    await this.#track({ view, at: known.metadata, known }, send, (settling) =>
      settling.outdated(known),
    );
  }

  deleting<R>(view: View, known: KubeObject, send: () => Promise<R>): Promise<R> {
    return this.#track({ view, at: known.metadata, known }, send, (settling) =>
      settling.deleted(known),
    );
  }

  isWatched(view: View, at: ObjectName): boolean {
    return this.context.informersFor(view, at).length > 0;
  }

  /** A live read, which the cache must then catch up with. */
  look<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    const look = this.context.sharedReader.find(view, at);
    for (const settling of this.#settlings(view, at)) {
      this.journal.parkUntil(settling.unknown(() => look));
    }
    return look;
  }

  async #track<R>(
    { view, at, known }: Subject,
    send: () => Promise<R>,
    settle: (settling: Settling, result: R) => Promise<void>,
  ): Promise<R> {
    const settlings = this.#settlings(view, at);
    const parkUntil = (settled: (settling: Settling) => Promise<void>): void => {
      for (const settling of settlings) this.journal.parkUntil(settled(settling));
    };
    try {
      const result = await send();
      parkUntil((settling) => settle(settling, result));
      return result;
    } catch (error) {
      if (isOutcomeUnknown(error)) {
        const metadataOnly = defineResource(view).select();
        parkUntil((settling) =>
          settling.unknown(() => this.context.sharedReader.find(metadataOnly, at)),
        );
      } else if (known && (isConflictOn(error, at.name) || isAbsent(error, at.name))) {
        this.journal.markStale(error);
        parkUntil((settling) => settling.outdated(known));
      }
      throw error;
    }
  }

  #settlings(view: View, at: ObjectName): Settling[] {
    const { informersFor, sharedReader } = this.context;
    return informersFor(view, at).map((informer) => new Settling(informer, at, sharedReader));
  }
}
