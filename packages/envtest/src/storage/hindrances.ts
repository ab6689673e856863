export type StorageOperation = 'attach' | 'detach' | 'unmount' | 'provision' | 'resize';

/** Which operations: those that match every field given. `{}` is all of them. */
export interface StorageMatch {
  readonly node?: string;
  /** The name of a PersistentVolume. */
  readonly volume?: string;
}

export interface Hindrance extends StorageMatch {
  readonly operation: StorageOperation;
  /** The error to report. Without one, the operation just does not finish. */
  readonly error?: string;
}

/** The operations that a test holds back or makes fail. */
export class Hindrances {
  readonly #active = new Set<Hindrance>();
  readonly #listeners: (() => void)[] = [];

  /** Returns the function that lifts it. */
  add(hindrance: Hindrance): () => void {
    this.#active.add(hindrance);
    this.#tell();
    return () => {
      if (this.#active.delete(hindrance)) this.#tell();
    };
  }

  find(operation: StorageOperation, { node, volume }: StorageMatch): Hindrance | undefined {
    return [...this.#active].find(
      (one) =>
        one.operation === operation &&
        (one.node ?? node) === node &&
        (one.volume ?? volume) === volume,
    );
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  #tell(): void {
    for (const listener of this.#listeners) listener();
  }
}
