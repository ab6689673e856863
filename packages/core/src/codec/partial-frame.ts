import { DecodeError, MAX_OBJECT_BYTES } from './codec.js';

/** The start of a value whose end is in a later chunk. */
export class PartialFrame {
  #pieces: Buffer[] = [];
  #length = 0;

  get length(): number {
    return this.#length;
  }

  add(piece: Buffer): void {
    if (piece.length === 0) return;
    this.#length += piece.length;
    if (this.#length > MAX_OBJECT_BYTES) {
      throw new DecodeError(`the server sent an object of more than ${MAX_OBJECT_BYTES} bytes`);
    }
    this.#pieces.push(piece);
  }

  /** Everything added and then `last`, leaving this empty. */
  finish(last: Buffer = Buffer.alloc(0)): Buffer {
    if (this.#length === 0 && last.length <= MAX_OBJECT_BYTES) return last;
    this.add(last);
    const [first, second] = this.#pieces;
    const frame = first && !second ? first : Buffer.concat(this.#pieces, this.#length);
    this.#pieces = [];
    this.#length = 0;
    return frame;
  }
}
