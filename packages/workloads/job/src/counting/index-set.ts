type Range = readonly [first: number, last: number];

/** Completion indexes, kept as ranges so that the cost follows the gaps and not the count. */
export class IndexSet {
  static readonly EMPTY = new IndexSet([]);
  readonly size: number;
  /** In order, and neither touching nor overlapping. */
  readonly #ranges: readonly Range[];

  private constructor(ranges: readonly Range[]) {
    const merged: [number, number][] = [];
    for (const [first, last] of [...ranges].sort((a, b) => a[0] - b[0])) {
      const previous = merged.at(-1);
      if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
      else if (first <= last) merged.push([first, last]);
    }
    this.#ranges = merged;
    this.size = merged.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  }

  /** Reads text such as `1,3-5`, up to the last index of a Job with so many completions. */
  static parse(text: string | undefined, completions: number): IndexSet {
    const ranges = (text ?? '').split(',').flatMap((part): Range[] => {
      const [, first, last = first] = /^\+?(\d+)(?:-\+?(\d+))?$/.exec(part) ?? [];
      return first ? [[Number(first), Math.min(Number(last), completions - 1)]] : [];
    });
    return new IndexSet(ranges);
  }

  with(indexes: Iterable<number>): IndexSet {
    return new IndexSet([...this.#ranges, ...Array.from(indexes, (one): Range => [one, one])]);
  }

  union(other: IndexSet): IndexSet {
    return new IndexSet([...this.#ranges, ...other.#ranges]);
  }

  countInCommon(other: IndexSet): number {
    return this.size + other.size - this.union(other).size;
  }

  has(index: number): boolean {
    let [low, high] = [0, this.#ranges.length - 1];
    while (low <= high) {
      const middle = (low + high) >> 1;
      const [first, last] = this.#ranges[middle] as Range;
      if (index < first) high = middle - 1;
      else if (index > last) low = middle + 1;
      else return true;
    }
    return false;
  }

  /** The lowest `count` indexes below `completions` that it lacks. */
  firstMissing(count: number, completions: number): number[] {
    const missing: number[] = [];
    let next = 0;
    for (const [first, last] of [...this.#ranges, [completions, completions] as Range]) {
      while (next < Math.min(first, completions) && missing.length < count) missing.push(next++);
      next = last + 1;
    }
    return missing;
  }

  toString(): string {
    const format = ([first, last]: Range): string =>
      first === last ? `${first}` : `${first}${last === first + 1 ? ',' : '-'}${last}`;
    return this.#ranges.map(format).join();
  }
}
