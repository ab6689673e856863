import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { Http2ServerResponse } from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import type { Fault } from './faults.js';
import type { Link } from './link.js';
import type { ProxiedRequest } from './request.js';
import { eventsIn, expiryEvent, statusOf, type Refusal } from './wire.js';

const SPLIT_BYTES = 7;
const HOP_HEADERS = ['host', 'connection', 'keep-alive', 'transfer-encoding', 'content-length'];

/** Sends the request on to the apiserver. */
export type Forward = (signal: AbortSignal) => Promise<IncomingMessage>;

/** What HTTP/1.1 and HTTP/2 responses have in common. */
export interface Reply {
  writeHead(code: number, headers: OutgoingHttpHeaders): unknown;
  flushHeaders?(): void;
  write(bytes: Buffer, done: () => void): unknown;
  end(bytes: Buffer | string): unknown;
  destroy(error: Error): unknown;
  once(event: 'close', listener: () => void): unknown;
}

/** One request on its way through the proxy, and the faults that have struck it. */
export class Exchange {
  readonly #upstream = new AbortController();
  readonly #stalls: Promise<void>[] = [];
  readonly #holds: Promise<void>[] = [];
  #refusal?: Refusal & { readonly retryAfterSeconds?: number };
  #ending?: 'timeout' | 'cut' | 'expire';
  #truncate?: (size: number) => number;
  #pieceSize?: () => number;
  /** Ends the wait for a write, whose callback never comes if the client goes first. */
  #wake?: () => void;

  constructor(
    readonly request: ProxiedRequest,
    private readonly reply: Reply,
    private readonly link: Link,
    closed: Promise<unknown>,
  ) {
    void closed.then(() => {
      request.open = false;
      // A write goes on without its client, as it would on a real network.
      if (request.verb === 'watch') this.#upstream.abort();
      this.#wake?.();
    });
  }

  /** Whether it is too late for another fault to matter. */
  get isDecided(): boolean {
    return this.#refusal !== undefined || this.#ending !== undefined;
  }

  /** `released` makes a promise for the moment that the fault lets go of this request. */
  strike(fault: Fault, released: () => Promise<void>): void {
    this.request.faults.push(fault.type);
    const isWatch = this.request.verb === 'watch';
    switch (fault.type) {
      case 'refuse':
        this.#refusal = { retryAfterSeconds: fault.code === 429 ? 1 : undefined, ...fault };
        break;
      case 'expire':
      case 'cut':
      case 'timeout':
        if (fault.type === 'expire' && !isWatch) this.#refusal = { code: 410 };
        else this.#ending = fault.type;
        if (isWatch) this.#upstream.abort();
        break;
      case 'stall':
        this.#stalls.push(released());
        break;
      case 'hold':
        this.#holds.push(released());
        break;
      case 'silence':
        this.#stalls.push(this.link.silenceUntil(released()));
        break;
      case 'truncate':
        this.#truncate = (size) => fault.bytes ?? size >> 1;
        break;
      case 'split':
        this.#pieceSize = sizer(fault.bytes ?? SPLIT_BYTES);
        break;
      case 'goaway':
        if (this.reply instanceof Http2ServerResponse) this.reply.stream.session?.close();
    }
  }

  /** Resolves when the request is over. */
  async run(forward: Forward): Promise<void> {
    try {
      await Promise.all(this.#stalls);
      if (this.#refusal) this.#refuse(this.#refusal);
      else if (this.request.verb === 'watch') await this.#relayWatch(forward);
      else await this.#relay(await forward(this.#upstream.signal));
    } catch {
      // The apiserver or the client has gone. A broken stream is how the client would learn that.
      this.#cut();
    }
  }

  abandon(): void {
    this.#upstream.abort();
  }

  async #relay(response: IncomingMessage): Promise<void> {
    const body = await buffer(response);
    await this.#held();
    if (this.#ending === 'cut') this.#cut();
    else if (this.#ending === 'timeout') this.#refuse({ code: 504 });
    else {
      this.#head(response.statusCode ?? 502, endToEnd(response.headers));
      await this.#write(body.subarray(0, this.#truncate?.(body.length)));
      this.reply.end('');
    }
  }

  async #relayWatch(forward: Forward): Promise<void> {
    let contentType = 'application/json';
    try {
      const response = await forward(this.#upstream.signal);
      contentType = response.headers['content-type'] ?? contentType;
      this.#head(response.statusCode ?? 502, endToEnd(response.headers));
      for await (const event of eventsIn(response, contentType)) {
        await this.#held();
        if (this.#ending) break;
        const kept = this.#truncate?.(event.length);
        await this.#write(event.subarray(0, kept));
        if (kept !== undefined) break;
      }
    } catch (error) {
      if (!this.#ending) throw error;
    }
    if (this.#ending === 'cut') this.#cut();
    else if (this.#ending === 'timeout') this.#refuse({ code: 504 });
    else {
      if (this.request.code === undefined) this.#head(200, { 'content-type': contentType });
      this.reply.end(this.#ending === 'expire' ? expiryEvent(contentType) : '');
    }
  }

  /** Waits out every hold, unless the request is abandoned or struck down first. */
  async #held(): Promise<void> {
    const { signal } = this.#upstream;
    for (let hold; !signal.aborted && (hold = this.#holds.pop());) {
      await new Promise((resolve) => {
        signal.addEventListener('abort', resolve, { once: true });
        void hold.then(resolve).finally(() => {
          signal.removeEventListener('abort', resolve);
        });
      });
    }
  }

  async #write(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length && this.request.open;) {
      const piece = bytes.subarray(at, this.#pieceSize && at + Math.max(1, this.#pieceSize()));
      at += piece.length;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        this.reply.write(piece, resolve);
      });
      // Or Node would join the pieces into one frame again.
      if (this.#pieceSize) await setImmediate();
    }
  }

  #head(code: number, headers: OutgoingHttpHeaders): void {
    if (!this.request.open) return;
    this.request.code = code;
    this.reply.writeHead(code, headers);
    this.reply.flushHeaders?.();
  }

  #refuse(refusal: Refusal & { readonly retryAfterSeconds?: number }): void {
    const { code, retryAfterSeconds } = refusal;
    this.#head(code, {
      'content-type': 'application/json',
      ...(retryAfterSeconds !== undefined && { 'retry-after': String(retryAfterSeconds) }),
    });
    this.reply.end(JSON.stringify(statusOf(refusal)));
  }

  #cut(): void {
    // Closing a stream with no error would pass for a complete reply.
    breakOff(this.reply, new Error('cut by the fault proxy'));
  }
}

/** It waits a turn, because to end a stream inside a callback of Node's HTTP/2 parser corrupts memory. */
export function breakOff(reply: Reply, error: Error): void {
  void setImmediate().then(() => reply.destroy(error));
}

/** The headers that a proxy passes on. */
export function endToEnd(headers: OutgoingHttpHeaders): OutgoingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name]) => !name.startsWith(':') && !HOP_HEADERS.includes(name),
    ),
  );
}

function sizer(bytes: number | (() => number)): () => number {
  return typeof bytes === 'function' ? bytes : () => bytes;
}
