import { ApiError, keyOf, type KubeObject, type ObjectName, type View } from '@kcm/core';
import type { Policy } from './decision.js';
import { served, FakeCache, Things } from './objects.fixture.js';

export const KINDS = [Things, served('Part'), served('Site', { namespaced: false })];

const FINALIZERS = { Background: [], Foreground: ['foregroundDeletion'], Orphan: ['orphan'] };

type Listener = (current: KubeObject | undefined, previous: KubeObject | undefined) => void;

/** One kind: what is stored, and a cache that lags for as long as its test likes. */
export class LaggingCache extends FakeCache {
  readonly stored = new FakeCache();
  #markSynced?: () => void;
  readonly synced = new Promise<void>((resolve) => (this.#markSynced = resolve));
  failure?: string;
  isSynced = false;
  #events: [ObjectName, KubeObject | undefined][] = [];
  readonly #listeners: Listener[] = [];

  get isBehind() {
    return !this.isSynced || this.#events.length > 0;
  }

  onChange(listener: Listener) {
    this.#listeners.push(listener);
  }

  record(at: ObjectName, object: KubeObject | undefined) {
    this.stored.put(at, object);
    this.#events.push([at, object]);
  }

  /** Delivers the next event, or lists again and so skips every state in between. */
  advance(relist: boolean) {
    const events =
      relist || !this.isSynced
        ? [...new Map(this.#events.splice(0).map((event) => [keyOf(event[0]), event])).values()]
        : this.#events.splice(0, 1);
    this.isSynced = true;
    this.#markSynced?.();
    for (const [current, previous] of events.map(([at, object]) => [
      object,
      this.put(at, object),
    ])) {
      for (const listener of (current ?? previous) ? this.#listeners : [])
        listener(current, previous);
    }
  }
}

/** The apiserver's rules for deletion, without a server, so that every order of events can be tried. */
export class World {
  readonly lanes = new Map(KINDS.map(({ id }) => [id, new LaggingCache()]));
  /** Each object's latest state, by uid. */
  readonly objects = new Map<string, { view: View; object: KubeObject }>();
  /** The uids of the objects that were ever deleted with the orphan policy. */
  readonly orphaners = new Set<string>();
  #version = 0;

  lane({ id }: View) {
    return this.lanes.get(id)!;
  }

  store(view: View, { metadata }: KubeObject) {
    const object = { metadata: { ...metadata, resourceVersion: String(++this.#version) } };
    const isGone = metadata.deletionTimestamp !== undefined && !metadata.finalizers?.length;
    this.lane(view).record(metadata, isGone ? undefined : object);
    if (isGone) this.objects.delete(metadata.uid);
    else this.objects.set(metadata.uid, { view, object });
  }

  delete(view: View, { metadata }: KubeObject, policy: Policy) {
    if (policy === 'Orphan') this.orphaners.add(metadata.uid);
    const finalizers = FINALIZERS[policy];
    this.store(view, { metadata: { ...metadata, deletionTimestamp: 'now', finalizers } });
  }

  /** The stored object that a write applies to. It throws what the server would. */
  target(view: View, { metadata }: KubeObject, precondition: (stored: KubeObject) => boolean) {
    const stored = this.lane(view).stored.get(metadata);
    const details = { name: metadata.name };
    if (!stored) throw new ApiError(404, { reason: 'NotFound', details });
    if (!precondition(stored)) {
      throw new ApiError(409, { reason: 'Conflict', details });
    }
    return stored;
  }
}
