/** Since when the reconciles of each key have been waiting for each named thing. */
export class Waits {
  readonly #since = new Map<string, Map<string, number>>();

  /** The first call begins the wait. */
  elapsedMs(key: string, name: string, now: number): number {
    const waits = this.#since.get(key) ?? new Map<string, number>();
    const since = waits.get(name) ?? now;
    this.#since.set(key, waits.set(name, since));
    return now - since;
  }

  /** Ends the waits that a whole reconcile did not ask about. */
  keepOnly(key: string, names: ReadonlySet<string>): void {
    const waits = this.#since.get(key);
    if (!waits) return;
    for (const name of waits.keys()) if (!names.has(name)) waits.delete(name);
    if (waits.size === 0) this.#since.delete(key);
  }
}
