/** Longer than the apiserver works on a write. */
const MAY_LAND_MS = 40_000;

/**
 * The creates of one CronJob that were sent again after an unknown outcome. Only the Job's name
 * keeps the other try from making a second, so the Job must stay until that can no longer land.
 * Times are monotonic.
 */
export class RepeatedCreates {
  readonly #byName = new Map<string, { readonly until: number; isRepeated: boolean }>();

  sending(name: string, now: number): void {
    for (const [other, unknown] of this.#byName) {
      if (unknown.until <= now) this.#byName.delete(other);
      else if (other === name) unknown.isRepeated = true;
    }
  }

  outcomeUnknown(name: string, now: number): void {
    const isRepeated = this.#byName.get(name)?.isRepeated ?? false;
    this.#byName.set(name, { until: now + MAY_LAND_MS, isRepeated });
  }

  /** How much longer the Job of this name must stay. */
  keepForMs(name: string, now: number): number {
    const unknown = this.#byName.get(name);
    return unknown?.isRepeated ? Math.max(0, unknown.until - now) : 0;
  }
}
