import type { Clock } from '../time/clock.js';

/** A watch that still delivers is only slow, and gets this many times the patience. */
const MOST_ROUNDS_WHILE_MOVING = 6;
/** The key of waiters that any event may satisfy. No object has it. */
export const ANY_KEY = '';

interface Waiter {
  readonly key: string;
  readonly holds: () => boolean;
  /** How many lists had begun when it started waiting. Any later list settles it. */
  readonly listsBefore: number;
  readonly resolve: () => void;
  cancelTimer?: () => void;
  /** Whether its patience has run out at least once. */
  isOverdue?: boolean;
}

/** Those who wait for a cache to show something. One that waits too long asks for a new list. */
export class Waiters {
  readonly #byKey = new Map<string, Set<Waiter>>();
  #listsBegun = 0;
  #events = 0;
  #closed = false;

  constructor(
    private readonly clock: Clock,
    private readonly requestList: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.#byKey.size === 0;
  }

  /** Resolves when `holds` is true after an event for `key`, or a list begun from now on is stored. */
  add(key: string, holds: () => boolean, patienceMs: number): Promise<void> {
    if (holds()) return Promise.resolve();
    return new Promise((resolve) => {
      if (this.#closed) {
        if (key !== ANY_KEY) resolve();
        return;
      }
      const waiter = { key, holds, listsBefore: this.#listsBegun, resolve };
      this.#byKey.set(key, (this.#byKey.get(key) ?? new Set<Waiter>()).add(waiter));
      if (patienceMs > 0) this.#arm(waiter, patienceMs, 1);
      else this.requestList();
    });
  }

  sawEvent(key: string): void {
    if (key !== ANY_KEY) this.#events++;
    this.check(key);
    this.check(ANY_KEY);
  }

  /** Call it before a list is sent, and call what it returns when that list is stored. */
  beginList(): () => void {
    const list = ++this.#listsBegun;
    return () => {
      for (const waiter of this.#all()) {
        if (list > waiter.listsBefore || waiter.holds()) this.#remove(waiter).resolve();
      }
    };
  }

  /** Whether someone has given up on the watch, and no list has yet answered them. */
  get needList(): boolean {
    return this.#all().some((waiter) => !waiter.cancelTimer);
  }

  /** Whether the watch has failed to bring something in time, and nothing has brought it since. */
  get areOverdue(): boolean {
    return this.#all().some(({ isOverdue }) => isOverdue);
  }

  /**
   * A cache that has stopped can vouch for no version, so those waiters get no answer. Those who wait
   * for one object are let go, or the key that wrote it would never run again.
   */
  close(): void {
    this.#closed = true;
    for (const waiter of this.#all()) {
      this.#remove(waiter);
      if (waiter.key !== ANY_KEY) waiter.resolve();
    }
  }

  #all(): Waiter[] {
    return [...this.#byKey.values()].flatMap((waiters) => [...waiters]);
  }

  check(key: string): void {
    const waiters = this.#byKey.get(key);
    if (waiters) for (const waiter of waiters) if (waiter.holds()) this.#remove(waiter).resolve();
  }

  #arm(waiter: Waiter, patienceMs: number, round: number): void {
    const eventsBefore = this.#events;
    waiter.cancelTimer = this.clock.after(patienceMs, () => {
      waiter.cancelTimer = undefined;
      waiter.isOverdue = true;
      if (this.#events === eventsBefore || round >= MOST_ROUNDS_WHILE_MOVING) this.requestList();
      else this.#arm(waiter, patienceMs, round + 1);
    });
  }

  #remove(waiter: Waiter): Waiter {
    waiter.cancelTimer?.();
    const waiters = this.#byKey.get(waiter.key);
    if (waiters?.delete(waiter) && waiters.size === 0) this.#byKey.delete(waiter.key);
    return waiter;
  }
}
