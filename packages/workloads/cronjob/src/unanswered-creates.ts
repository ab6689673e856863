/** Longer than the apiserver works on a write. */
const MAY_LAND_MS = 40_000;

/**
 * The creates of one CronJob whose outcome is unknown. If one is sent again while it may still
 * land, only the Job's name keeps it from making a second, so that Job must stay. Times are monotonic.
 */
export class UnansweredCreates {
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

  /** How much longer one of them may land. */
  mayLandForMs(now: number): number {
    return Math.max(now, ...[...this.#byName.values()].map(({ until }) => until)) - now;
  }

  /** How much longer the Job of this name must stay. */
  keepForMs(name: string, now: number): number {
    const unknown = this.#byName.get(name);
    return unknown?.isRepeated ? Math.max(0, unknown.until - now) : 0;
  }
}
