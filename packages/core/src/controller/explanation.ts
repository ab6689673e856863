/** What a controller last decided about one key, and what happens to it next. */
export interface Explanation {
  readonly controller: string;
  /** `parked` means that it waits for its own writes to reach the cache. */
  readonly state: 'running' | 'parked' | 'queued' | 'idle';
  /** In milliseconds since the epoch. Absent if no decision is remembered. */
  readonly decidedAt?: number;
  /** The reasons, in the controller's words. */
  readonly notes: readonly string[];
  /** The first few of `writeCount` writes. */
  readonly writes: readonly string[];
  readonly writeCount: number;
  readonly error?: string;
  /** Reconciles that failed in a row. */
  readonly failures: number;
  /** Absent if only a change will bring it up again. */
  readonly dueInMs?: number;
}

/** An explanation, and what it is about. */
export interface KeyedExplanation extends Explanation {
  readonly key: string;
  /** Absent if the keys of its queue do not name objects of one kind. */
  readonly kind?: string;
}

/** Something that keeps the manager from doing its work. */
export interface Problem {
  /** The controller or resource concerned. */
  readonly source: string;
  readonly message: string;
  /** Whether a restart could cure it. Only then should liveness fail. */
  readonly restartHelps: boolean;
  /** Whether all other work goes on, as when one object or an unserved kind is the cause. Readiness then holds. */
  readonly isContained?: boolean;
}

/** The answer of a debug endpoint. */
export interface DebugPage {
  readonly contentType: string;
  readonly body: string;
}
