import { memo } from './memo.js';

const MOST_REMEMBERED = 4096;
/** After this many different messages for one reason, they become one event. */
const MOST_MESSAGES = 10;
const SIMILAR_FOR_MS = 600_000;
const BURST = 25;
const REFILL_MS = 300_000;

export interface Occurrence {
  /** Identifies the object. */
  readonly subject: string;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

/** The occurrences that one Event object stands for. */
export interface Series {
  readonly firstAt: number;
  lastAt: number;
  count: number;
  message: string;
  /** The Event's name, once it has one. */
  name?: string;
  stored?: boolean;
}

/** Folds repeated and similar occurrences into series, and rations the writes for each object, with Go's numbers. */
export class EventSeries {
  readonly #series = memo<Series>(MOST_REMEMBERED);
  readonly #similar = memo<{ messages: Set<string>; lastAt: number }>(MOST_REMEMBERED);
  readonly #budgets = memo<{ tokens: number; at: number }>(MOST_REMEMBERED);

  /** Counts an occurrence. Returns its series if that should now be written. */
  add({ subject, type, reason, message }: Occurrence, now: number): Series | undefined {
    const group = `${subject} ${type} ${reason}`;
    const combined = this.#isOneOfMany(group, message, now);
    const key = combined ? group : `${group} ${message}`;
    const series = this.#series.get(key) ?? { firstAt: now, lastAt: now, count: 0, message };
    this.#series.set(key, series);
    series.count++;
    series.lastAt = now;
    if (combined) series.message = `(combined from similar events): ${message}`;
    return this.#spend(`${subject} ${type}`, now) ? series : undefined;
  }

  #isOneOfMany(group: string, message: string, now: number): boolean {
    const known = this.#similar.get(group);
    const messages =
      known && now - known.lastAt <= SIMILAR_FOR_MS ? known.messages : new Set<string>();
    if (messages.size < MOST_MESSAGES) messages.add(message);
    this.#similar.set(group, { messages, lastAt: now });
    return messages.size >= MOST_MESSAGES;
  }

  #spend(key: string, now: number): boolean {
    const { tokens, at } = this.#budgets.get(key) ?? { tokens: BURST, at: now };
    const held = Math.min(BURST, tokens + Math.max(0, now - at) / REFILL_MS);
    this.#budgets.set(key, { tokens: held >= 1 ? held - 1 : held, at: now });
    return held >= 1;
  }
}
