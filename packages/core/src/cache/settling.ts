import type { KubeObject, ObjectName } from '../api/model.js';
import { isTerminating } from '../api/owners.js';
import { compareVersions } from '../api/resource-version.js';
import type { Informer } from './informer.js';

/** One write, from just before it is sent until an informer shows what came of it. */
export class Settling {
  readonly #cursorBefore: string;
  readonly #versionBefore?: string;

  constructor(
    private readonly informer: Informer,
    private readonly at: ObjectName,
  ) {
    this.#cursorBefore = informer.cursor;
    this.#versionBefore = informer.store.get(at)?.metadata.resourceVersion;
  }

  /** The server answered with this object. */
  stored({ metadata: { resourceVersion } }: KubeObject): Promise<void> {
    if (resourceVersion === this.#versionBefore) return Promise.resolve();
    // A change that the cache had passed before it was made: etcd has been restored.
    const wentBack = (compareVersions(resourceVersion, this.#cursorBefore) ?? 1) <= 0;
    if (wentBack) return this.informer.refresh();
    return this.informer.until(this.at, (cached) => this.#hasSeen(resourceVersion, cached));
  }

  /** The server deleted this object or did not have it. The version in its answer means nothing. */
  deleted({ metadata: { uid, resourceVersion } }: KubeObject): Promise<void> {
    return this.informer.until(this.at, (cached) => {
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

  /** Nobody knows what came of the write. `look` reads the object live. */
  unknown(look: () => Promise<KubeObject | undefined>): Promise<void> {
    // Until the look is answered, only a list would do. Waiting for one also withholds the landmark.
    let holds: (cached: KubeObject | undefined) => boolean = () => false;
    const settled = this.informer.until(this.at, (cached) => holds(cached));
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

  #hasSeen(version: string, cached: KubeObject | undefined): boolean {
    return cached?.metadata.resourceVersion === version || this.informer.hasReached(version);
  }
}
