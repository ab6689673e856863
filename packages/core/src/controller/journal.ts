const MOST_WRITES_NAMED = 5;

/** What one reconcile has written, and what its key must wait for before the next. */
export class Journal {
  /** The first few writes, for people. */
  readonly writes: string[] = [];
  writeCount = 0;
  /** Whether it learned that it had acted on an old picture, and so must run again. */
  mustRepeat = false;
  /** Set if it was refused on the word of a cache that will not wake it. */
  repeatAfterMs?: number;
  /** Failures that did not stop it. It fails with one of them when it ends. */
  readonly deferredErrors: unknown[] = [];
  readonly #inFlight = new Set<Promise<unknown>>();
  readonly #unsettled: Promise<void>[] = [];
  readonly #staleErrors = new Set<unknown>();
  #closed = false;

  /** Runs a write, which `close` will wait for even if the reconcile does not. */
  async run<R>(description: string, write: () => Promise<R>): Promise<R> {
    if (this.#closed) throw new Error(`cannot ${description}: its reconcile has ended`);
    const flight = write();
    this.#inFlight.add(flight);
    try {
      const result = await flight;
      if (this.writeCount++ < MOST_WRITES_NAMED) this.writes.push(description);
      return result;
    } finally {
      this.#inFlight.delete(flight);
    }
  }

  parkUntil(settled: Promise<void> | undefined): void {
    if (settled) this.#unsettled.push(settled);
  }

  /** Marks a refusal that only means that the cache was behind. */
  markStale(error: unknown): void {
    this.#staleErrors.add(error);
  }

  isStale(error: unknown): boolean {
    return this.#staleErrors.has(error);
  }

  /** Throws a deferred error, by preference one that catching up will not mend. */
  throwDeferred(): void {
    const errors = this.deferredErrors;
    if (errors.length > 0) throw errors.find((error) => !this.isStale(error)) ?? errors[0];
  }

  /** Accepts no more writes, and waits for the answers to those in flight. */
  async close(): Promise<{ parkedUntil?: Promise<unknown> }> {
    this.#closed = true;
    if (this.#inFlight.size > 0) await Promise.allSettled(this.#inFlight);
    return this.#unsettled.length > 0 ? { parkedUntil: Promise.all(this.#unsettled) } : {};
  }
}
