// `globals.ts` seeds Math.random.

/** Both ends are included. */
export function between(least: number, most: number): number {
  return least + Math.floor(Math.random() * (most - least + 1));
}

export function pick<T>(items: readonly T[]): T {
  return items[between(0, items.length - 1)]!;
}

export function happens(probability: number): boolean {
  return Math.random() < probability;
}
