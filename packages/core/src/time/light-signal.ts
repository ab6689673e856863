/**
 * An abort signal and its controller in one, for hot paths. Node's own is slow to make, and takes
 * time in proportion to its listeners to gain or lose one.
 */
export class LightSignal {
  aborted = false;
  reason: unknown;
  readonly #listeners = new Set<() => void>();

  /** Calls `callback` on abort, or now if that is past. Returns a function that stops listening. */
  onAbort(callback: () => void): () => void {
    if (this.aborted) callback();
    else this.#listeners.add(callback);
    return () => this.#listeners.delete(callback);
  }

  abort(reason: unknown): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    for (const listener of this.#listeners) listener();
    this.#listeners.clear();
  }
}
