import { EVERYTHING, shapeOf, type Shape } from '../../api/shape.js';
import { messageOf } from '../../telemetry/message-of.js';
import {
  DecodeError,
  MAX_OBJECT_BYTES,
  UnreadableObject,
  type Codec,
  type ListMeta,
  type RawEvent,
  type StreamDecoder,
} from '../codec.js';
import { Cursor, DELIMITED, malformed } from './cursor.js';
import {
  messageReader,
  planOf,
  readFields,
  readNested,
  STRING,
  type Fields,
  type Plan,
  type ValueReader,
} from './message.js';
import { planFor } from './selective.js';
import { Unread } from './unread.js';

/** `k8s\0`, which precedes the envelope of every object and list. */
const MAGIC = 0x6b387300;
const WORD_BYTES = 4;
/** The envelope's content, and a list's items, are both field 2. */
const CONTENT_TAG = (2 << 3) | DELIMITED;
const FIRST_TAG = (1 << 3) | DELIMITED;
const TYPE = planOf({ apiVersion: STRING, kind: STRING });

const LIST_META = planFor('ListMeta', EVERYTHING);
const IDENTITY = planFor(
  'PartialObjectMetadata',
  shapeOf(['metadata.name', 'metadata.namespace', 'metadata.resourceVersion']),
);
const METADATA = planFor('PartialObjectMetadata', shapeOf(['metadata']));

/** Leaves a value to be read later. */
const SPAN: ValueReader = {
  wireType: DELIMITED,
  read(cursor) {
    const end = cursor.valueEnd();
    const span = new Cursor(cursor.bytes, cursor.at, end);
    cursor.at = end;
    return span;
  },
};
const ENVELOPE: Plan = [undefined, undefined, planOf({ content: SPAN })[1]];
const EVENT = planOf({
  type: STRING,
  object: messageReader(planOf({ raw: SPAN }), ({ raw }) => raw),
});

/** Decodes the fields of `shape` from a `message`, skipping all others unread. */
export function protobufCodec(message: string, shape: Shape): Codec {
  const plan = planFor(message, shape);
  return {
    isSelective: true,
    object: (bytes) => readObject(plan, contentOf(new Cursor(bytes))),
    list: (onMeta) => new ProtobufList(plan, onMeta),
    watch: () => new ProtobufWatch(plan),
  };
}

/** The body of a refusal. */
export function decodeStatus(bytes: Buffer): unknown {
  return readStatus(contentOf(new Cursor(bytes)));
}

function readStatus(content: Cursor): Fields {
  return readFields(planFor('Status', EVERYTHING), content, {});
}

/** Reads up to the cursor's end. It throws only if the object cannot even be named. */
function readObject(plan: Plan, cursor: Cursor): Fields | UnreadableObject {
  const { bytes, at, end } = cursor;
  try {
    return readFields(plan, cursor, {});
  } catch (error) {
    return new UnreadableObject(salvage(bytes, at, end), messageOf(error));
  }
}

function salvage(bytes: Buffer, at: number, end: number): Fields {
  try {
    return readFields(METADATA, new Cursor(bytes, at, end), {});
  } catch {
    return readFields(IDENTITY, new Cursor(bytes, at, end), {});
  }
}

function contentOf(cursor: unknown): Cursor {
  const isWrapped =
    cursor instanceof Cursor &&
    cursor.end - cursor.at >= WORD_BYTES &&
    cursor.bytes.readUInt32BE(cursor.at) === MAGIC;
  if (!isWrapped) throw malformed('no envelope');
  cursor.at += WORD_BYTES;
  const { content } = readFields(ENVELOPE, cursor, {});
  if (!(content instanceof Cursor)) throw malformed('an empty envelope');
  return content;
}

function checkedLength(length: number): number {
  if (length >= 0 && length <= MAX_OBJECT_BYTES) return length;
  throw new DecodeError(`the server sent an object of more than ${MAX_OBJECT_BYTES} bytes`);
}

/** Each event is preceded by its length, in four bytes. */
class ProtobufWatch implements StreamDecoder<RawEvent> {
  readonly #unread = new Unread();

  constructor(private readonly plan: Plan) {}

  *push(chunk: Buffer): Iterable<RawEvent> {
    const unread = this.#unread.add(chunk);
    for (let head = unread.peek(WORD_BYTES); head; head = unread.peek(WORD_BYTES)) {
      const frame = unread.take(WORD_BYTES + checkedLength(head.bytes.readUInt32BE(head.at)));
      if (!frame) return;
      frame.at += WORD_BYTES;
      const { type, object } = readFields(EVENT, frame, {});
      if (typeof type !== 'string') throw malformed('a watch event without a type');
      const content = contentOf(object);
      yield {
        type,
        object: type === 'ERROR' ? readStatus(content) : readObject(this.plan, content),
      };
    }
  }

  end(): void {
    if (this.#unread.length > 0) throw new DecodeError('the watch ended in the middle of an event');
  }
}

/** Steps into the envelope's content instead of waiting for all of it, so that items are read as they come. */
class ProtobufList implements StreamDecoder<unknown, ListMeta> {
  readonly #unread = new Unread();
  #hasMagic = false;
  #isList = false;
  /** Undefined until the content begins. */
  #contentLeft?: number;
  #meta?: ListMeta;

  constructor(
    private readonly plan: Plan,
    private readonly onMeta?: (meta: ListMeta) => void,
  ) {}

  *push(chunk: Buffer): Iterable<unknown> {
    const unread = this.#unread.add(chunk);
    if (!this.#hasMagic) {
      const magic = unread.take(WORD_BYTES);
      if (!magic) return;
      if (magic.bytes.readUInt32BE(magic.at) !== MAGIC) throw malformed('no envelope');
      this.#hasMagic = true;
    }
    for (let head = unread.fieldHead(); head; head = unread.fieldHead()) {
      if (head.tag === CONTENT_TAG && this.#contentLeft === undefined) {
        unread.take(head.size);
        this.#contentLeft = head.length;
        continue;
      }
      const field = unread.take(head.size + checkedLength(head.length));
      if (!field) return;
      const item = this.#read(field);
      if (item) yield item;
    }
  }

  end(): ListMeta {
    if (this.#contentLeft !== 0 || this.#unread.length > 0)
      throw new DecodeError('the list ended before its last item');
    // Anything else that answers 200 must not pass for an empty list.
    if (!this.#isList || !this.#meta)
      throw new DecodeError('the server answered a list request with something else');
    return this.#meta;
  }

  #read(field: Cursor): Fields | UnreadableObject | undefined {
    const isContent = this.#contentLeft !== undefined && this.#contentLeft > 0;
    if (isContent) this.#contentLeft = (this.#contentLeft ?? 0) - (field.end - field.at);
    const tag = field.varint();
    if (tag === CONTENT_TAG && isContent) {
      field.end = field.valueEnd();
      return readObject(this.plan, field);
    }
    if (tag !== FIRST_TAG) return undefined;
    if (isContent) {
      this.#meta = readNested(LIST_META, field, {});
      this.onMeta?.(this.#meta);
    } else this.#isList = String(readNested(TYPE, field, {}).kind).endsWith('List');
    return undefined;
  }
}
