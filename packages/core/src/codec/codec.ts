import { keyOf } from '../api/keys.js';
import { isRecord } from '../api/values.js';

/** The largest single object or watch event accepted. etcd stores at most 1.5 MiB by default. */
export const MAX_OBJECT_BYTES = 64 * 2 ** 20;
/** The deepest JSON accepted. The apiserver accepts 10,000 levels. */
export const MAX_NESTING = 20_000;

/** Bytes from the server that are not what their content type promises. */
export class DecodeError extends Error {
  override readonly name = 'DecodeError';
}

/** One object that cannot be decoded, in a stream that can. A codec gives it in the object's place. */
export class UnreadableObject extends DecodeError {
  readonly metadata: { name: string; namespace?: string; resourceVersion?: string };
  /** An object that has only its metadata, if that could be read. */
  readonly outline?: { metadata: Record<string, unknown> };

  /** @param salvaged Whatever could be read of it. */
  constructor(
    salvaged: unknown,
    readonly problem: string,
  ) {
    const found = isRecord(salvaged) && isRecord(salvaged.metadata) ? salvaged.metadata : {};
    const [name = '', namespace, resourceVersion] = [
      found.name,
      found.namespace,
      found.resourceVersion,
    ].map((value) => (typeof value === 'string' ? value : undefined));
    super(`cannot decode ${name ? keyOf({ namespace, name }) : 'an object'}: ${problem}`);
    this.metadata = { name, namespace, resourceVersion };
    if (name && typeof found.uid === 'string') this.outline = { metadata: found };
  }
}

/** Turns a body into values as its chunks arrive, wherever they are split. */
export interface StreamDecoder<Item, End = void> {
  /** The values that `chunk` completes. They are decoded as they are pulled, and all must be. */
  push(chunk: Buffer): Iterable<Item>;
  /** Throws if the body stopped short. */
  end(): End;
}

export interface ListMeta {
  readonly resourceVersion?: string;
  readonly continue?: string;
  readonly remainingItemCount?: number;
}

export interface RawEvent {
  readonly type: string;
  readonly object: unknown;
}

/** Reads the objects, lists and watches of one view in one content type. */
export interface Codec {
  /** Whether its objects have only the view's fields, and so need no projecting. */
  readonly isSelective?: boolean;
  object(bytes: Buffer): unknown;
  /** @param onMeta May be called before the items have been read, if the encoding allows. */
  list(onMeta?: (meta: ListMeta) => void): StreamDecoder<unknown, ListMeta>;
  watch(): StreamDecoder<RawEvent>;
}
