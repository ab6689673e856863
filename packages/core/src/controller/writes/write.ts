import type { KubeObject, ObjectName } from '../../api/model.js';
import type { View } from '../../api/resource.js';
import type { Client } from '../../client/client.js';
import type { Applications } from '../applications.js';
import type { Creator } from '../creator.js';
import type { Journal } from '../journal.js';
import type { PlannedWrite } from '../planned-write.js';
import type { WriteTracker } from '../write-tracker.js';

/** What a write depends on, beyond the uid. */
export interface Precondition {
  /** Refuse with a conflict if the object has changed at all since this version of it. */
  readonly ifUnchanged?: boolean;
}

/** A write that has yet to be authorized, and then sent or only reported. */
export interface Write<R> {
  readonly plan: Omit<PlannedWrite, 'controller' | 'before'>;
  /** A dry run's answer, given the cached object. */
  readonly pretend: (before?: KubeObject) => R;
  readonly send: () => Promise<R>;
}

/** What the writes of one reconcile are sent with. */
export interface Sender {
  readonly client: Client;
  readonly tracker: WriteTracker;
  readonly creator: Creator;
  readonly applications: Applications;
  readonly journal: Journal;
  /** It is made as the informers read if the controller may not `get`. */
  readonly readLive: <T extends KubeObject>(
    view: View<T>,
    at: ObjectName,
  ) => Promise<T | undefined>;
}

export function nameOf({ metadata: { namespace, name } }: KubeObject): ObjectName {
  return { namespace, name };
}
