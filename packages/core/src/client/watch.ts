import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { isRecord } from '../api/values.js';
import { DecodeError, UnreadableObject, type Codec, type RawEvent } from '../codec/codec.js';
import { acceptFor, codecFor, tryAsObject } from '../codec/negotiation.js';
import { jittered } from '../time/backoff.js';
import { streamBody } from './body.js';
import { ApiError } from './errors.js';
import { pathOf } from './paths.js';
import type { Rest } from './rest.js';

const WATCH_MS = 600_000;
/** HTTP/1.1 has no PING, so a short watch is the only way to notice a silent connection. */
const UNPINGED_WATCH_MS = 30_000;
const GRACE_MS = 10_000;

/** A change to an object, or word of how far the watch has come. */
export type WatchEvent<T> =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED'; readonly object: T }
  | { readonly type: 'BOOKMARK'; readonly resourceVersion: string };

/** Which objects to watch, and from when. */
export interface WatchOptions {
  /** Events after this version are sent. Take it from a list. */
  readonly resourceVersion: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly signal: AbortSignal;
  /** Called when the server has accepted the watch. */
  readonly onOpen?: () => void;
  /** @internal Takes the place of `receive` for an object that cannot be decoded. Default: the watch fails. */
  readonly onUnreadable?: (object: UnreadableObject, isDeleted: boolean) => void;
  /** @internal Called when the server ends the watch at the time that we asked it to. */
  readonly onTimeout?: () => void;
  /** @internal How long the next events may wait, to be decoded together. */
  readonly gatherMs?: () => number;
}

/** One watch request. It resolves when the server ends it, and rejects on anything it cannot read. */
export function watch<T extends KubeObject>(
  rest: Rest,
  view: View<T>,
  options: WatchOptions,
  receive: (event: WatchEvent<T>) => void,
): Promise<void> {
  const { resourceVersion, namespace, labelSelector, fieldSelector, signal, onOpen, gatherMs } =
    options;
  const lengthMs = jittered(rest.transport.multiplexed ? WATCH_MS : UNPINGED_WATCH_MS);
  const timeoutSeconds = Math.round(lengthMs / 1000);
  const request = {
    path: pathOf(view, { namespace }),
    query: {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
      labelSelector,
      fieldSelector,
      timeoutSeconds,
    },
    accept: acceptFor(view, 'object', rest.contentType),
    timeoutMs: lengthMs + GRACE_MS,
    retry: false,
    signal,
  };
  const endsAt = performance.now() + timeoutSeconds * 1000;
  return rest.stream(request, async ({ body, headers }) => {
    onOpen?.();
    const codec = codecFor(view, headers['content-type']);
    const handOver = (event: RawEvent): void => {
      signal.throwIfAborted();
      const read = typed(view, event, codec);
      if (!(read instanceof UnreadableObject)) receive(read);
      else if (options.onUnreadable) options.onUnreadable(read, event.type === 'DELETED');
      else throw read;
    };
    await streamBody(body, codec.watch(), handOver, gatherMs);
    if (performance.now() >= endsAt) options.onTimeout?.();
  });
}

function typed<T extends KubeObject>(
  view: View<T>,
  { type, object }: RawEvent,
  codec: Codec,
): WatchEvent<T> | UnreadableObject {
  if (type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED') {
    const read = tryAsObject(view, object, codec);
    return read instanceof UnreadableObject ? read : { type, object: read };
  }
  const { code, metadata } = isRecord(object) ? object : ({} as Record<string, unknown>);
  if (type === 'ERROR') throw new ApiError(typeof code === 'number' ? code : 500, object);
  if (type === 'BOOKMARK' && isRecord(metadata) && typeof metadata.resourceVersion === 'string') {
    return { type, resourceVersion: metadata.resourceVersion };
  }
  throw new DecodeError(`the server sent a watch event of type ${JSON.stringify(type)}`);
}
