import { isRecord } from '../api/values.js';
import {
  DecodeError,
  UnreadableObject,
  type Codec,
  type ListMeta,
  type RawEvent,
  type StreamDecoder,
} from './codec.js';
import { withNearestTimes } from './distant-times.js';
import { NestingError, parseAtAnyDepth, parseExactJson, parseJson } from './json.js';
import { PartialFrame } from './partial-frame.js';

type Parse = (text: string) => unknown;

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const OPEN_MAP = 0x7b;
const CLOSE_MAP = 0x7d;

/**
 * @param exact Whether the objects may be written back, and so must keep large integers.
 * @param isBuiltIn Whether they may have been stored as protobuf, with times that JSON cannot spell.
 */
export function jsonCodec(exact: boolean, isBuiltIn = false): Codec {
  const plain = exact ? parseExactJson : parseJson;
  const parse: Parse = isBuiltIn ? (text) => withNearestTimes(text, plain(text)) : plain;
  return {
    object: (bytes) => parse(bytes.toString()),
    list: () => new JsonList(parse),
    watch: () => new JsonWatch(parse),
  };
}

/** One event on each line. */
class JsonWatch implements StreamDecoder<RawEvent> {
  readonly #partial = new PartialFrame();

  constructor(private readonly parse: Parse) {}

  *push(chunk: Buffer): Iterable<RawEvent> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const line = this.#partial.finish(chunk.subarray(start, end)).toString();
      start = end + 1;
      if (line.trim() === '') continue;
      const event = this.#event(line);
      if (!isRecord(event) || typeof event.type !== 'string') {
        throw new DecodeError('the server sent a watch event without a type');
      }
      yield { type: event.type, object: event.object };
    }
    this.#partial.add(chunk.subarray(start));
  }

  end(): void {
    if (this.#partial.length > 0)
      throw new DecodeError('the watch ended in the middle of an event');
  }

  #event(line: string): unknown {
    try {
      return this.parse(line);
    } catch (error) {
      if (!(error instanceof NestingError)) throw error;
      const { type, object } = parseAtAnyDepth(line) as Partial<RawEvent>;
      return { type, object: new UnreadableObject(object, error.message) };
    }
  }
}

/**
 * Cuts the items out of a list and parses them one at a time. Parsing a page whole would stall
 * the event loop and hold every field of every item at once.
 */
class JsonList implements StreamDecoder<unknown, ListMeta> {
  readonly #item = new PartialFrame();
  /** The list with each item replaced by `{}`. */
  readonly #envelope = new PartialFrame();
  #depth = 0;
  #inString = false;
  #escaped = false;
  #inItems = false;
  #inItem = false;
  #count = 0;

  constructor(private readonly parse: Parse) {}

  *push(chunk: Buffer): Iterable<unknown> {
    let start = 0;
    for (let edge = this.#nextEdge(chunk, 0); edge >= 0; edge = this.#nextEdge(chunk, edge + 1)) {
      this.#inItem = !this.#inItem;
      if (this.#inItem) {
        // Copied, since a view would keep the whole chunk alive.
        this.#envelope.add(Buffer.from(`${chunk.toString('latin1', start, edge)}{}`, 'latin1'));
        start = edge;
      } else {
        const text = this.#item.finish(chunk.subarray(start, edge + 1)).toString();
        start = edge + 1;
        this.#count++;
        yield this.#parsed(text);
      }
    }
    if (this.#inItem) this.#item.add(chunk.subarray(start));
    else this.#envelope.add(Buffer.from(chunk.subarray(start)));
  }

  end(): ListMeta {
    if (this.#depth !== 0) throw new DecodeError('the list ended before its last item');
    const list = parseJson(this.#envelope.finish().toString());
    // Anything else that answers 200 must not pass for an empty list.
    const items = isList(list) ? (list.items ?? []) : undefined;
    const isAllCut = Array.isArray(items) && items.length === this.#count && items.every(isRecord);
    if (!isRecord(list) || !isAllCut) {
      throw new DecodeError('the server answered a list request with something else');
    }
    return isRecord(list.metadata) ? list.metadata : {};
  }

  #parsed(text: string): unknown {
    try {
      return this.parse(text);
    } catch (error) {
      if (!(error instanceof NestingError)) throw error;
      return new UnreadableObject(parseAtAnyDepth(text), error.message);
    }
  }

  /** The position of the next brace that opens or closes an item, or -1. */
  #nextEdge(chunk: Buffer, from: number): number {
    for (let i = from; i < chunk.length; i++) {
      if (this.#inString) {
        i = this.#skipString(chunk, i);
        continue;
      }
      const byte = chunk[i];
      if (byte === QUOTE) this.#inString = true;
      else if (byte === OPEN_MAP || byte === OPEN_LIST) {
        if (++this.#depth === 2) this.#inItems = byte === OPEN_LIST;
        if (this.#depth === 3 && this.#inItems) return i;
      } else if (byte === CLOSE_MAP || byte === CLOSE_LIST) {
        if (this.#depth-- === 3 && this.#inItems) return i;
      }
    }
    return -1;
  }

  /** The position of the closing quote, or the end of the chunk. */
  #skipString(chunk: Buffer, from: number): number {
    let i = this.#escaped ? from + 1 : from;
    while (i < chunk.length && chunk[i] !== QUOTE) i += chunk[i] === BACKSLASH ? 2 : 1;
    this.#escaped = i > chunk.length;
    this.#inString = i >= chunk.length;
    return i;
  }
}

/** An aggregated API may leave `items` out of an empty list. */
function isList(value: unknown): value is Record<string, unknown> {
  if (!isRecord(value)) return false;
  return 'items' in value || (typeof value.kind === 'string' && value.kind.endsWith('List'));
}
