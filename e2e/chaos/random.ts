import { createHash } from 'node:crypto';

/** A stream of choices that depends only on the seed and the stream's name. */
export class Random {
  #drawn = 0;

  constructor(
    private readonly seed: number,
    private readonly stream: string,
  ) {}

  /** Both ends are included. */
  between(least: number, most: number): number {
    const digest = createHash('sha256').update(`${this.seed} ${this.stream} ${this.#drawn++}`);
    return least + (digest.digest().readUInt32BE() % (most - least + 1));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)]!;
  }

  /** Every item once, and then again in another order, for ever. */
  *deal<T>(items: readonly T[]): Generator<T, never> {
    for (;;) {
      const deck = [...items];
      while (deck.length > 0) yield* deck.splice(this.between(0, deck.length - 1), 1);
    }
  }
}
