import type { Clock } from '../time/clock.js';
import { Line } from './line.js';

/** When both wait, background keys get one turn in this many. */
const BACKGROUND_TURN = 10;

interface Ticket {
  readonly key: string;
  readonly background: boolean;
  readonly addedAt: number;
}

/**
 * Keys that need work. A key waits at most once however often it is added, and is not handed out
 * again until it is `done`.
 */
export class WorkQueue {
  readonly #waiting = new Map<string, Ticket>();
  readonly #urgent = new Line<Ticket>();
  readonly #background = new Line<Ticket>();
  readonly #taken = new Set<string>();
  readonly #delayed = new Map<string, { dueAt: number; cancel: () => void }>();
  #turn = 0;
  #closed = false;

  /** @param onAdd Called when a key starts to wait. */
  constructor(
    private readonly clock: Clock,
    private readonly onAdd: () => void,
  ) {}

  /** How many keys wait, delayed ones aside. */
  get depth(): number {
    return this.#waiting.size;
  }

  /** Whether nothing waits and nothing is taken, delayed keys aside. */
  get isIdle(): boolean {
    return this.#waiting.size === 0 && this.#taken.size === 0;
  }

  /** @param background Lets other keys go first, as a check of everything at start-up should. */
  add(key: string, background = false): void {
    const known = this.#waiting.get(key);
    if (this.#closed || (known && (background || !known.background))) return;
    const ticket = { key, background, addedAt: known?.addedAt ?? this.clock.monotonic() };
    this.#waiting.set(key, ticket);
    if (!this.#taken.has(key)) this.#lineUp(ticket);
    if (!known) this.onAdd();
  }

  /** Adds a key later. The earliest time wins, and taking the key before then cancels it. */
  addAfter(key: string, delayMs: number): void {
    if (!(delayMs > 0)) {
      this.add(key);
      return;
    }
    if (this.#closed || (this.dueInMs(key) ?? Infinity) <= delayMs) return;
    this.#cancelDelay(key);
    const cancel = this.clock.after(delayMs, () => {
      this.#delayed.delete(key);
      this.add(key);
    });
    this.#delayed.set(key, { dueAt: this.clock.monotonic() + delayMs, cancel });
  }

  /** Whether the key waits for a worker. */
  has(key: string): boolean {
    return this.#waiting.has(key);
  }

  /** The time left until a delayed key is added. */
  dueInMs(key: string): number | undefined {
    const dueAt = this.#delayed.get(key)?.dueAt;
    return dueAt === undefined ? undefined : dueAt - this.clock.monotonic();
  }

  take(): { key: string; waitedMs: number } | undefined {
    for (let ticket = this.#next(); ticket; ticket = this.#next()) {
      const { key, addedAt } = ticket;
      // A key that was made urgent left its old ticket behind.
      if (this.#waiting.get(key) !== ticket) continue;
      this.#waiting.delete(key);
      this.#cancelDelay(key);
      this.#taken.add(key);
      return { key, waitedMs: this.clock.monotonic() - addedAt };
    }
    return undefined;
  }

  /** Ends the work on a key. If it was added meanwhile, it now gets in line. */
  done(key: string): void {
    const ticket = this.#waiting.get(key);
    if (this.#taken.delete(key) && ticket) this.#lineUp(ticket);
  }

  /** Forgets every key that waits, and accepts no more. */
  close(): void {
    this.#closed = true;
    this.#waiting.clear();
    for (const key of this.#delayed.keys()) this.#cancelDelay(key);
  }

  #lineUp(ticket: Ticket): void {
    (ticket.background ? this.#background : this.#urgent).push(ticket);
  }

  #next(): Ticket | undefined {
    if (this.#urgent.length === 0) return this.#background.shift();
    const itsTurn = ++this.#turn % BACKGROUND_TURN === 0;
    return (itsTurn ? this.#background.shift() : undefined) ?? this.#urgent.shift();
  }

  #cancelDelay(key: string): void {
    this.#delayed.get(key)?.cancel();
    this.#delayed.delete(key);
  }
}
