import { Cursor, DELIMITED, malformed } from './cursor.js';

/** A tag and a length, each a varint. */
const LONGEST_HEAD = 20;
const LARGEST_ROOM_KEPT = 65_536;

/** The bytes of a stream that have arrived and are yet to be decoded. Only a value that spans chunks is copied. */
export class Unread {
  #chunks: Buffer[] = [];
  #at = 0;
  #length = 0;
  #room = Buffer.alloc(0);

  get length(): number {
    return this.#length;
  }

  add(chunk: Buffer): this {
    if (chunk.length > 0) this.#chunks.push(chunk);
    this.#length += chunk.length;
    return this;
  }

  /** The next `count` bytes, or `undefined` if they have not all arrived. The next call may overwrite them. */
  peek(count: number): Cursor | undefined {
    const [first] = this.#chunks;
    if (!first || count > this.#length) return undefined;
    if (this.#at + count <= first.length) return new Cursor(first, this.#at, this.#at + count);
    this.#chunks[0] = first.subarray(this.#at);
    const joined = this.#roomFor(count);
    const rest: Buffer[] = [];
    let skipped = 0;
    for (const chunk of this.#chunks) {
      if (skipped < count) chunk.copy(joined, skipped);
      if (skipped + chunk.length > count) rest.push(chunk.subarray(Math.max(0, count - skipped)));
      skipped += chunk.length;
    }
    this.#chunks = [joined, ...rest];
    this.#at = 0;
    return new Cursor(joined);
  }

  take(count: number): Cursor | undefined {
    const cursor = this.peek(count);
    if (!cursor) return undefined;
    this.#length -= count;
    this.#at = cursor.end === cursor.bytes.length ? 0 : cursor.end;
    if (this.#at === 0) this.#chunks.shift();
    return cursor;
  }

  /** The tag and length of the next field, and how many bytes those two take. Nothing is consumed. */
  fieldHead(): { tag: number; length: number; size: number } | undefined {
    const cursor = this.peek(Math.min(LONGEST_HEAD, this.#length));
    if (!cursor) return undefined;
    const start = cursor.at;
    let lastBytes = 0;
    for (let i = start; i < cursor.end && lastBytes < 2; i++)
      if ((cursor.bytes[i] ?? 0) < 0x80) lastBytes++;
    if (lastBytes < 2 && this.#length < LONGEST_HEAD) return undefined;
    const [tag, length] = [cursor.varint(), cursor.varint()];
    if ((tag & 7) !== DELIMITED || length < 0)
      throw malformed('a list that is not made of messages');
    return { tag, length, size: cursor.at - start };
  }

  /** Nearly every watch event spans chunks, and V8 answers many dead buffers with full collections. */
  #roomFor(count: number): Buffer {
    if (count > LARGEST_ROOM_KEPT) return Buffer.allocUnsafe(count);
    if (count > this.#room.length) this.#room = Buffer.allocUnsafeSlow(count);
    return this.#room.subarray(0, count);
  }
}
