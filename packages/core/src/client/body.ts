import type { StreamDecoder } from '../codec/codec.js';
import { PartialFrame } from '../codec/partial-frame.js';
import { messageOf } from '../telemetry/message-of.js';
import { TimeSlice } from '../time/time-slice.js';
import type { Body } from '../transport/connection.js';
import { NetworkError } from '../transport/errors.js';

const MOST_CHUNKS_GATHERED = 64;

function cutShort(cause: unknown): NetworkError {
  return new NetworkError(`the answer was cut short: ${messageOf(cause)}`, { sent: true, cause });
}

/** A body that holds one object. */
export function readBody(body: Body): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const frame = new PartialFrame();
    const fail = (cause: unknown = 'the connection closed'): void => {
      if (!body.readableEnded) reject(cutShort(cause));
    };
    if (body.destroyed) fail();
    body.on('data', (chunk: Buffer) => {
      try {
        frame.add(chunk);
      } catch (error) {
        body.removeAllListeners('data');
        reject(cutShort(error));
      }
    });
    body.on('end', () => {
      resolve(frame.finish());
    });
    body.on('error', fail).on('close', fail);
  });
}

/**
 * Hands over each value of a list or watch as it arrives, letting the event loop turn. A busy watch
 * has a chunk for each event, so no promise is made for one.
 * @param gatherMs Asked after values are handed over. The next wait so long, to be decoded together.
 */
export function streamBody<Item, End>(
  body: Body,
  decoder: StreamDecoder<Item, End>,
  receive: (item: Item) => void,
  gatherMs?: () => number,
): Promise<End> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let gathering: NodeJS.Timeout | undefined;
    let items: Iterator<Item> | undefined;
    let ending: (() => void) | undefined;

    const guarded = (step: () => void): void => {
      try {
        step();
      } catch (error) {
        // To hand over more would skip the value that failed.
        body.removeAllListeners('data');
        reject(error instanceof Error ? error : new Error(messageOf(error), { cause: error }));
      }
    };
    const decode = (): void => {
      if (gathering) askForMore();
      clearTimeout(gathering);
      gathering = undefined;
      items = itemsIn(chunks.splice(0), decoder);
      guarded(drain);
    };
    const drain = (): void => {
      const slice = new TimeSlice();
      let hasReceived = false;
      for (let next = items?.next(); next && !next.done; next = items?.next()) {
        receive(next.value);
        hasReceived = true;
        if (slice.spent) {
          body.pause();
          setImmediate(guarded, drain);
          return;
        }
      }
      items = undefined;
      if (ending) ending();
      else if (body.isPaused()) body.resume();
      else if (hasReceived) gather(gatherMs?.() ?? 0);
    };
    const gather = (forMs: number): void => {
      if (forMs > 0) gathering = setTimeout(decode, forMs);
    };
    // What has arrived whole is handed over first, however the body ends.
    const end = (finish: () => void): void => {
      if (ending) return;
      ending = finish;
      if (!items) decode();
    };
    const fail = (cause: unknown = 'the connection closed'): void => {
      end(() => {
        reject(cutShort(cause));
      });
    };

    const take = (chunk: Buffer): void => {
      if (chunks.push(chunk) >= MOST_CHUNKS_GATHERED || !gathering) decode();
    };
    const askForMore = takeEarly(body, () => gathering !== undefined, take);

    if (body.destroyed) fail();
    body.on('data', take);
    body.on('end', () => {
      end(() => {
        resolve(decoder.end());
      });
    });
    body.on('error', fail).on('close', fail);
  });
}

/**
 * While `isWanted`, gives `take` the chunks that the socket pushes, before the stream has them. A stream
 * spends a tick on each to ask for the next, which is about a tenth of all that a busy watch costs.
 * @returns What has the stream ask its source for more. Call it when `isWanted` stops being true.
 */
function takeEarly(body: Body, isWanted: () => boolean, take: (chunk: Buffer) => void): () => void {
  const push = body.push.bind(body);
  body.push = (chunk: unknown, encoding) => {
    const isNext = chunk instanceof Buffer && body.readableLength === 0;
    if (!isNext || !isWanted()) return push(chunk, encoding);
    take(chunk);
    return true;
  };
  return () => push('');
}

function* itemsIn<Item>(chunks: Buffer[], decoder: StreamDecoder<Item, unknown>): Generator<Item> {
  for (const chunk of chunks) yield* decoder.push(chunk);
}
