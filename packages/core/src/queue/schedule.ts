/** Multiples of it, wrapped at 1, are as evenly spaced as can be however many there are. */
const GOLDEN_FRACTION = (Math.sqrt(5) - 1) / 2;
/** Keys that share a moment share the waking of the process, and their requests share packets. */
const MOMENTS = 150;

/** Gives each key a moment of the period, so that the work is spread evenly and stays so. */
export class Schedule {
  readonly #slots = new Map<string, number>();
  readonly #vacant: number[] = [];

  /** @param origin When the first period begins, on the monotonic clock. */
  constructor(
    private readonly periodMs: number,
    readonly origin: number,
  ) {}

  /** The first of the key's moments that is not before `earliest`. */
  nextAt(key: string, earliest: number): number {
    const slot = this.#slots.get(key) ?? this.#vacant.pop() ?? this.#slots.size;
    this.#slots.set(key, slot);
    const moment = Math.floor(((slot * GOLDEN_FRACTION) % 1) * MOMENTS);
    const first = this.origin + (moment * this.periodMs) / MOMENTS;
    return first + Math.ceil((earliest - first) / this.periodMs) * this.periodMs;
  }

  /** When a key is due after an evaluation, which may have been out of turn or late. */
  after(key: string, startedAt: number): number {
    return this.nextAt(key, startedAt + this.periodMs / 2);
  }

  release(key: string): void {
    const slot = this.#slots.get(key);
    if (slot !== undefined) this.#vacant.push(slot);
    this.#slots.delete(key);
  }
}
