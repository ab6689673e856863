import { DecodeError } from '../codec.js';

export const VARINT = 0;
export const DELIMITED = 2;
const FIXED_64 = 1;
const FIXED_32 = 5;
const LONGEST_VARINT = 10;
/** Seven bytes hold 49 bits, which a double has room for. */
const LONGEST_SAFE_VARINT = 7;

export function malformed(what: string): DecodeError {
  return new DecodeError(`the server sent protobuf with ${what}`);
}

/** Reads protobuf's primitives, and never past `end`. */
export class Cursor {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
    public end = bytes.length,
  ) {}

  /** A signed 64-bit integer, as near as a double gets. */
  varint(): number {
    const first = this.bytes[this.at] ?? 0x80;
    if (first < 0x80 && this.at < this.end) {
      this.at++;
      return first;
    }
    const start = this.at;
    let value = 0;
    for (let scale = 1; this.at < this.end && this.at - start < LONGEST_VARINT; scale *= 0x80) {
      const byte = this.bytes[this.at++] ?? 0;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return this.at - start > LONGEST_SAFE_VARINT ? this.#long(start) : value;
    }
    throw malformed('an unfinished number');
  }

  /** Reads a length, and returns where the value that follows it ends. */
  valueEnd(): number {
    return this.#ahead(this.varint());
  }

  string(): string {
    const end = this.valueEnd();
    const text = this.bytes.toString(undefined, this.at, end);
    this.at = end;
    return text;
  }

  skip(wireType: number): void {
    if (wireType === DELIMITED) this.at = this.valueEnd();
    else if (wireType === VARINT) this.varint();
    else if (wireType === FIXED_64) this.at = this.#ahead(8);
    else if (wireType === FIXED_32) this.at = this.#ahead(4);
    else throw malformed(`the wire type ${wireType}`);
  }

  #ahead(length: number): number {
    if (length < 0 || length > this.end - this.at)
      throw malformed('a value that overruns its message');
    return this.at + length;
  }

  #long(start: number): number {
    let value = 0n;
    for (let i = this.at - 1; i >= start; i--)
      value = (value << 7n) | BigInt((this.bytes[i] ?? 0) & 0x7f);
    return Number(BigInt.asIntN(64, value));
  }
}
