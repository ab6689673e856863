import { Quantity } from '@kcm/core';

/** Quantities by resource name, as the API spells them. */
export type ResourceList = Readonly<Record<string, string | undefined>>;

export const ONE = Quantity.parse(1);

/** Quantities by resource name. */
export class Amounts extends Map<string, Quantity> {
  /** The largest that any of the lists gives for each name. */
  static largestOf(...lists: (ResourceList | undefined)[]): Amounts {
    const amounts = new Amounts();
    for (const [name, text] of lists.flatMap((list) => Object.entries(list ?? {}))) {
      if (text !== undefined) amounts.raise(name, Quantity.parse(text));
    }
    return amounts;
  }

  /** Zero for a name that it lacks. */
  of(name: string): Quantity {
    return this.get(name) ?? Quantity.zero;
  }

  add(name: string, amount: Quantity): this {
    return this.set(name, this.of(name).plus(amount));
  }

  addAll(other: Amounts): this {
    for (const [name, amount] of other) this.add(name, amount);
    return this;
  }

  subtractAll(other: Amounts): this {
    for (const [name, amount] of other) this.set(name, this.of(name).minus(amount));
    return this;
  }

  raise(name: string, atLeast: Quantity): this {
    return this.set(name, this.get(name)?.max(atLeast) ?? atLeast);
  }

  /** By how much it exceeds `other`, for the names where it does. */
  excessOver(other: Amounts): Amounts {
    const excess = new Amounts();
    for (const [name, amount] of this) {
      if (amount.compare(other.of(name)) > 0) excess.set(name, amount.minus(other.of(name)));
    }
    return excess;
  }

  equals(other: Amounts): boolean {
    return this.size === other.size && [...this].every(([name, q]) => other.get(name)?.equals(q));
  }

  toList(): Record<string, string> {
    return Object.fromEntries([...this].map(([name, amount]) => [name, amount.toString()]));
  }
}
