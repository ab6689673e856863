import type { KubeObject, ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';

/** The values that an object is filed under. The function is the index's identity, so define it once. */
export type Index<T> = (object: T) => readonly string[];

/** What an index returns for an object that it leaves out. */
export const NOWHERE: readonly string[] = [];

/**
 * Hears of a change, after the cache has it. An add has no `previous` and a delete no `current`;
 * a name that returns with a new uid is one of each. Keep it short: note a key and return.
 */
export type Listener<T> = (current: T | undefined, previous: T | undefined) => void;

export interface ListenerOptions {
  /**
   * Says that the listener keeps no object and compares none by identity, so that it need not be given
   * the very copies that `get` returns. That costs much less where controllers share a kind. Default: false.
   */
  readonly keepsNothing?: boolean;
  /** Says that no change matters while this cache is empty, so that the listener then costs nothing. */
  readonly onlyWith?: { readonly size: number };
}

/** Reads of what a watch has seen. They are never ahead of the server, and may be behind it. */
export interface Lookup<T> {
  readonly size: number;
  get(at: ObjectName): T | undefined;
  /** Every object, or those of one namespace. On a hot path, use an index. */
  list(namespace?: string): T[];
  /** The objects filed under `value`, in no particular order. */
  by(index: Index<T>, value: string): T[];
  count(index: Index<T>, value: string): number;
}

/** What one controller sees of a shared informer: the fields of its own view, whoever else runs. */
export interface Cache<T> extends Lookup<T> {
  /** Whether it is complete, and no older than this term of leadership. */
  readonly isSynced: boolean;
  /** Resolves when `isSynced` turns true. It never rejects. */
  readonly synced: Promise<void>;
  /** Why it is not being kept up to date, while that is so. */
  readonly failure: string | undefined;
  /** Calls `listener` for each later change to a selected field. */
  onChange(listener: Listener<T>, options?: ListenerOptions): void;
  /** Like `onChange`, but also announces each present object once, as an add. Resolves after the last. */
  follow(listener: Listener<T>, options?: ListenerOptions): Promise<void>;
  /** Lists again, and resolves when the cache holds everything that happened before the call. */
  refresh(): Promise<void>;
  /** Resolves when the cache has reached a version of this resource, listing again if that takes over `patienceMs`. */
  reach(resourceVersion: string, patienceMs?: number): Promise<void>;
}

/** Which objects of a kind are watched. Selectors are written as for kubectl. */
export interface Scope {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

/** A view, with what `indexed`, `named` and `narrowed` have added to it. */
export interface IndexedView<T extends KubeObject = KubeObject> extends View<T> {
  /** Typed as `never` so that a view of more fields is still a view of fewer. */
  readonly indexes?: readonly Index<never>[];
  /** Set by `named`. */
  readonly onlyName?: string;
  /** Set by `narrowed`. */
  readonly scope?: Scope;
  /** Set by `neededOnlyWith`. */
  readonly neededOnlyWith?: string;
}

/** Watches and caches only the objects of this name, in every namespace. */
export function named<T extends KubeObject>(view: IndexedView<T>, name: string): IndexedView<T> {
  return { ...view, onlyName: name };
}

/** Declares indexes to build as objects arrive. An undeclared one is built in one go at its first use. */
export function indexed<T extends KubeObject>(
  view: IndexedView<T>,
  ...indexes: Index<NoInfer<T>>[]
): IndexedView<T> {
  return { ...view, indexes: [...(view.indexes ?? []), ...indexes] };
}
