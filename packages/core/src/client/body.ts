import type { Readable } from 'node:stream';
import type { StreamDecoder } from '../codec/codec.js';
import { PartialFrame } from '../codec/partial-frame.js';
import { messageOf } from '../telemetry/message-of.js';
import { TimeSlice } from '../time/time-slice.js';
import { NetworkError } from '../transport/errors.js';

function cutShort(cause: unknown): NetworkError {
  return new NetworkError(`the answer was cut short: ${messageOf(cause)}`, { sent: true, cause });
}

/** A body that holds one object. */
export function readBody(body: Readable): Promise<Buffer> {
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
        body.destroy(error as Error);
      }
    });
    body.on('end', () => {
      resolve(frame.finish());
    });
    body.on('error', fail).on('close', fail);
  });
}

/** Hands over each value of a list or watch as it arrives, letting the event loop turn. */
export async function streamBody<Item, End>(
  body: Readable,
  decoder: StreamDecoder<Item, End>,
  receive: (item: Item) => void,
): Promise<End> {
  for await (const chunk of chunksOf(body)) {
    const slice = new TimeSlice();
    for (const item of decoder.push(chunk)) {
      receive(item);
      if (slice.spent) await slice.next();
    }
  }
  return decoder.end();
}

async function* chunksOf(body: Readable): AsyncIterable<Buffer> {
  try {
    yield* body as AsyncIterable<Buffer>;
  } catch (cause) {
    throw cutShort(cause);
  }
}
