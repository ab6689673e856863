import type { KubeObject, ObjectName } from '../api/model.js';
import { isTerminating } from '../api/owners.js';
import { compareVersions } from '../api/resource-version.js';
import { defineResource } from '../api/resource.js';
import type { Reader } from '../client/reader.js';
import { systemClock } from '../time/clock.js';
import type { Informer } from './informer.js';
import { hasSelectors, scopeOf } from './scope.js';

/** A watch with selectors never shows an object that they do not match, so after this long the server is asked. */
const SCOPE_CHECK_MS = 100;

type Condition = (cached: KubeObject | undefined) => boolean;

/** One write, from just before it is sent until an informer shows what came of it. */
export class Settling {
  readonly #cursorBefore: string;
  readonly #versionBefore?: string;

  constructor(
    private readonly informer: Informer,
    private readonly at: ObjectName,
    private readonly reader: Reader,
  ) {
    this.#cursorBefore = informer.cursor;
    this.#versionBefore = informer.store.get(at)?.metadata.resourceVersion;
  }

  /** The server answered with this object. */
  stored(answer: KubeObject): Promise<void> {
    const { uid, resourceVersion } = answer.metadata;
    const shown = this.#shown(resourceVersion);
    if (!isFinalized(answer)) return shown;
    // Removing the last finalizer may delete the object, and the answer then has its old version.
    return shown.then(() =>
      this.#until((cached) => cached?.metadata.uid !== uid || isFinalized(cached)),
    );
  }

  #shown(resourceVersion: string): Promise<void> {
    if (resourceVersion === this.#versionBefore) return Promise.resolve();
    const isOld = (compareVersions(resourceVersion, this.#cursorBefore) ?? 1) <= 0;
    if (!isOld) return this.#until((cached) => this.#hasSeen(resourceVersion, cached));
    // A change that the cache had passed before it was made: etcd has been restored. Or else
    // nothing changed, in an object that is out of scope.
    if (this.#versionBefore || !hasSelectors(this.informer.view)) {
      return this.informer.until(this.at, () => false, 0);
    }
    return this.#until((cached) => cached?.metadata.resourceVersion === resourceVersion);
  }

  /** The server deleted this object or did not have it. The version in its answer means nothing. */
  deleted({ metadata: { uid, resourceVersion } }: KubeObject): Promise<void> {
    return this.#until((cached) => {
      if (cached?.metadata.uid === uid) return isTerminating(cached);
      // An object that the cache has yet to hear of is not absent.
      return (compareVersions(this.informer.cursor, resourceVersion) ?? 0) >= 0;
    });
  }

  /** The server has moved on from this version of the object, so trying again before the cache has is useless. */
  outdated({ metadata: { uid, resourceVersion } }: KubeObject): Promise<void> {
    return this.informer.until(this.at, (cached) => {
      if (cached?.metadata.uid !== uid) return true;
      const version = cached.metadata.resourceVersion;
      return (compareVersions(version, resourceVersion) ?? Number(version !== resourceVersion)) > 0;
    });
  }

  /** The server says that the name is taken. Returns nothing if the cache knew that. */
  taken(): Promise<void> | undefined {
    return this.informer.store.get(this.at) ? undefined : this.#until(Boolean);
  }

  /** Nobody knows what came of the write. `look` reads the object live. */
  unknown(look: () => Promise<KubeObject | undefined>): Promise<void> {
    // Until the look is answered, only a list would do. Waiting for one also withholds `settledVersion`.
    let holds: Condition = () => false;
    const settled = this.#until((cached) => holds(cached));
    look().then(
      (live) => {
        holds = live
          ? (cached) => this.#hasSeen(live.metadata.resourceVersion, cached)
          : (cached) => !cached;
        this.informer.recheck(this.at);
      },
      () => undefined,
    );
    return settled;
  }

  /** Resolves when `holds`, or when the object is out of the informer's scope and out of its store. */
  #until(holds: Condition): Promise<void> {
    const { informer, at } = this;
    if (!hasSelectors(informer.view)) return informer.until(at, holds);
    let isOutOfScope = false;
    const cancel = systemClock.after(SCOPE_CHECK_MS, () => {
      const scope = {
        ...scopeOf({ ...informer.view, onlyName: at.name }),
        namespace: at.namespace,
      };
      this.reader.list(defineResource(informer.view).select(), scope).then(
        ({ items }) => {
          isOutOfScope = items.length === 0;
          informer.recheck(at);
        },
        () => undefined,
      );
    });
    return informer.until(at, (cached) => holds(cached) || (isOutOfScope && !cached)).then(cancel);
  }

  #hasSeen(version: string, cached: KubeObject | undefined): boolean {
    return cached?.metadata.resourceVersion === version || this.informer.hasReached(version);
  }
}

function isFinalized(object: KubeObject): boolean {
  return isTerminating(object) && !object.metadata.finalizers?.length;
}
