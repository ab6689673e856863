import type { ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { EventRecorder } from './event-recorder.js';
import type { PlannedWrite } from './planned-write.js';
import type { Pass } from './queue.js';

/** A reconcile may queue a key whose reconcile queues it again. */
const MOST_RECONCILES = 20;

/** What a controller would do about one object now, and what it waits for. */
export interface Opinion {
  /** The reasons, in the controller's words. */
  readonly notes: readonly string[];
  /** Whether it said that the object has not reached its goal. */
  readonly isWaiting: boolean;
  /** The objects that it said it waits for. */
  readonly awaited: readonly { readonly resource: View; readonly at: ObjectName }[];
  readonly writes: readonly PlannedWrite[];
  readonly events: readonly {
    readonly type: 'normal' | 'warning';
    readonly reason: string;
    readonly message: string;
  }[];
  readonly error?: string;
  /** Reads that failed. With any, the rest may be incomplete, or empty. */
  readonly unread: readonly Unread[];
}

/** A kind that could not be read. */
export interface Unread {
  /** Such as `deployments.apps`. */
  readonly resource: string;
  readonly isForbidden: boolean;
  readonly message: string;
}

interface Reconciling {
  reconcileNow(key: string): Promise<unknown>;
}

/** Takes the place of a controller's workers: it runs only the keys that one question needs, and records what they do. */
export class Inquiry {
  #due?: { readonly queue: Reconciling; readonly key: string }[];
  #record = emptyRecord();

  readonly events: EventRecorder = {
    normal: (_resource, _object, reason, message) => {
      this.#record.events.push({ type: 'normal', reason, message });
    },
    warning: (_resource, _object, reason, message) => {
      this.#record.events.push({ type: 'warning', reason, message });
    },
  };

  readonly plan = (write: PlannedWrite): void => {
    this.#record.writes.push(write);
  };

  readonly reportWait: Pass['reportWait'] = (resource, objects) => {
    if (!resource || !objects) this.#record.isWaiting = true;
    else {
      for (const { metadata } of objects()) {
        this.#record.isWaiting = true;
        this.#record.awaited.push({ resource, at: metadata });
      }
    }
  };

  noteUnread(unread: Unread): void {
    this.#record.unread.push(unread);
  }

  /** Outside a question, as when the controller starts and queues everything, this does nothing. */
  add(queue: Reconciling, key: string): void {
    if (!this.#due?.some((one) => one.queue === queue && one.key === key))
      this.#due?.push({ queue, key });
  }

  /** Reconciles the keys that `mention` asks about, and those that they queue. One question at a time. */
  async run(mention: () => unknown): Promise<Omit<Opinion, 'notes' | 'error'>> {
    const record = (this.#record = emptyRecord());
    this.#due = [];
    try {
      mention();
      for (let count = 0; count < MOST_RECONCILES; count++) {
        const next = this.#due.shift();
        if (!next) break;
        await next.queue.reconcileNow(next.key);
      }
      return record;
    } finally {
      this.#due = undefined;
    }
  }
}

function emptyRecord() {
  return {
    isWaiting: false,
    awaited: [] as Opinion['awaited'][number][],
    writes: [] as PlannedWrite[],
    events: [] as Opinion['events'][number][],
    unread: [] as Unread[],
  };
}
