import { keyOf } from '../api/keys.js';
import type { KubeObject } from '../api/model.js';
import type { Cache, Listener, ListenerOptions } from '../cache/cache.js';
import type { Queue } from './queue.js';

/** Which changes to a cache call for a reconcile, and of what. */
export interface TriggerRule<T> extends Pick<ListenerOptions, 'onlyWith'> {
  /** An add has no `previous`, and a delete no `current`. Default: every change to a selected field. */
  readonly when?: (current: T | undefined, previous: T | undefined) => boolean;
  /** The keys to wake. It is asked about both versions of the object. */
  readonly keys?: (object: T) => Iterable<string>;
  /** Gathers changes for this long after the first. Default: none. */
  readonly debounceMs?: number;
  /** Whether the objects that are there at the start count as adds, behind other work. */
  readonly atStart?: boolean;
}

/** A rule, bound to its cache. */
export interface Trigger {
  /** Resolves when the objects that were already there have been queued. */
  readonly attach: (queue: Queue) => Promise<void>;
}

/** Wakes a queue when a cache changes. By default the key is the object's own, and `atStart` is true. */
export function on<T extends KubeObject>(
  cache: Cache<T>,
  rule: TriggerRule<NoInfer<T>> = {},
): Trigger {
  const {
    when,
    keys = ({ metadata }: T) => [keyOf(metadata)],
    debounceMs = 0,
    atStart = true,
  } = rule;

  async function attach(queue: Queue): Promise<void> {
    let isStarting = atStart;
    const wake = (object: T): void => {
      for (const key of keys(object)) {
        if (isStarting) queue.add(key, true);
        else queue.addAfter(key, debounceMs);
      }
    };
    const listener: Listener<T> = (current, previous) => {
      // A predicate that throws must not hide the change.
      let isDue = true;
      try {
        isDue = when?.(current, previous) ?? true;
      } finally {
        if (isDue) visitBoth(wake, current, previous);
      }
    };
    const options = { keepsNothing: true, onlyWith: rule.onlyWith };
    if (atStart) await cache.follow(listener, options);
    else cache.onChange(listener, options);
    isStarting = false;
  }
  return { attach };
}

function visitBoth<T>(visit: (object: T) => void, current?: T, previous?: T): void {
  try {
    if (previous) visit(previous);
  } catch (error) {
    // What was wrong with a version that has been replaced is no longer a problem.
    if (!current) throw error;
  }
  if (current) visit(current);
}
