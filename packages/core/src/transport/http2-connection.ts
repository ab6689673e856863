import { connect, constants, type ClientHttp2Session, type Settings } from 'node:http2';
import type { Socket } from 'node:net';
import { codeOf, messageOf } from '../telemetry/message-of.js';
import { abortable } from '../time/signals.js';
import type { Connection, HttpRequest, HttpResponse } from './connection.js';
import { NetworkError } from './errors.js';

/** Node's windows of 64 kB would make a large list wait on a round trip for each of them. */
const STREAM_WINDOW_BYTES = 2 ** 20;
const SESSION_WINDOW_BYTES = 16 * 2 ** 20;
const SESSION_MEMORY_MB = 512;
const DEFAULT_STREAM_LIMIT = 100;
const RESET_CHECK_MS = 1000;
/** A session has ids up to 2^31, and can open nothing once they are used up. */
const LAST_STREAM_ID = 2 ** 30;
/** A session that turns one stream away like this may do so to all, and still answer pings. */
const SESSION_FAULTS = [constants.NGHTTP2_REFUSED_STREAM, constants.NGHTTP2_ENHANCE_YOUR_CALM];

const ignore = (): void => undefined;

/**
 * Our code, promise continuations included, often runs inside a callback of Node's HTTP/2 parser.
 * Ending a stream there frees memory that the parser goes on to write, and the process crashes later.
 */
function outsideParser(end: () => void): void {
  setImmediate(end);
}

/**
 * If a write is the first to meet a reset, Node's HTTP/2 drops the error and reads no more. The kernel
 * then knows of no peer, which only the handle tells: `remoteAddress` is cached.
 */
function wasReset(socket: Socket): boolean {
  const { _handle: handle } = socket as { _handle?: { getpeername?(into: object): number } };
  return Boolean(handle?.getpeername?.({}));
}

export class Http2Connection implements Connection {
  readonly closed: Promise<void>;
  readonly #session: ClientHttp2Session;
  readonly #socket: Socket;
  #streams = 0;
  #streamLimit = DEFAULT_STREAM_LIMIT;
  #retired = false;
  #failure: unknown;

  private constructor(origin: string, socket: Socket) {
    this.#socket = socket;
    this.#session = connect(origin, {
      createConnection: () => socket,
      maxSessionMemory: SESSION_MEMORY_MB,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES },
    });
    this.closed = new Promise((resolve) => this.#session.once('close', resolve));
    this.#session.on('error', (error: Error) => (this.#failure = error));
    this.#session.on(
      'remoteSettings',
      ({ maxConcurrentStreams = DEFAULT_STREAM_LIMIT }: Settings) => {
        this.#streamLimit = maxConcurrentStreams;
      },
    );
    this.#session.on('goaway', () => {
      this.retire();
    });
  }

  /** @param pingMs A silent connection is dropped within twice this. */
  static async open(
    origin: string,
    socket: Socket,
    pingMs: number,
    signal: AbortSignal,
  ): Promise<Http2Connection> {
    const connection = new Http2Connection(origin, socket);
    const session = connection.#session;
    const greeted = new Promise((resolve, reject) => {
      session.once('remoteSettings', resolve).once('close', () => {
        reject(new Error(messageOf(connection.#failure ?? 'the server closed the connection')));
      });
    });
    try {
      await abortable(greeted, signal);
      session.setLocalWindowSize(SESSION_WINDOW_BYTES);
    } catch (error) {
      connection.destroy();
      throw error;
    }
    connection.#keepPinging(pingMs);
    connection.#every(RESET_CHECK_MS, () => {
      if (wasReset(socket)) connection.destroy(new Error('the connection was reset'));
    });
    return connection;
  }

  get available(): boolean {
    const open = !this.#retired && !this.#session.closed && !this.#session.destroyed;
    return open && this.#streams < this.#streamLimit;
  }

  send({ method, path, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      // Node 20 copies the options, and for an ordinary object makes new hidden classes each time.
      const options = { __proto__: null, endStream: body === undefined };
      const stream = this.#session.request(
        { ':method': method, ':path': path, ...headers },
        options,
      );
      if (this.#streams++ === 0) this.#session.ref();
      if ((stream.id ?? 0) > LAST_STREAM_ID) this.retire();
      let answered = false;
      let failure: unknown;
      const unlink = signal.onAbort(() => {
        outsideParser(() => {
          stream.close(constants.NGHTTP2_CANCEL);
          stream.destroy(signal.reason as Error);
        });
      });
      stream.on('error', (error: Error) => (failure = error));
      stream.once('response', (received) => {
        answered = true;
        resolve({ status: Number(received[':status']), headers: received, body: stream });
      });
      stream.once('close', () => {
        unlink();
        // Node keeps each stream until a full collection, and its listeners would keep the whole request.
        stream.removeAllListeners().on('error', ignore);
        const hadNoId = codeOf(failure) === 'ERR_HTTP2_OUT_OF_STREAMS';
        if (hadNoId || SESSION_FAULTS.includes(stream.rstCode)) this.retire();
        this.#streamClosed();
        if (answered) return;
        const cause = failure ?? this.#failure ?? 'the connection closed';
        const sent = !hadNoId && stream.rstCode !== constants.NGHTTP2_REFUSED_STREAM;
        reject(new NetworkError(messageOf(cause), { sent, cause }));
      });
      if (body !== undefined) stream.end(body);
    });
  }

  retire(): void {
    this.#retired = true;
    if (this.#streams === 0) this.destroy();
  }

  destroy(reason = new Error('the connection was closed')): void {
    this.#retired = true;
    outsideParser(() => {
      this.#session.destroy(reason);
      this.#socket.destroy();
    });
  }

  #streamClosed(): void {
    if (--this.#streams > 0) return;
    if (this.#retired) this.destroy();
    else this.#session.unref();
  }

  #keepPinging(pingMs: number): void {
    let answered = true;
    let bytesRead = 0;
    this.#every(pingMs, () => {
      if (!answered && this.#socket.bytesRead === bytesRead) {
        this.destroy(new Error('the connection went silent'));
        return;
      }
      answered = false;
      bytesRead = this.#socket.bytesRead;
      this.#session.ping((error) => (answered = !error));
    });
  }

  #every(intervalMs: number, work: () => void): void {
    const check = (): void => {
      if (!this.#session.destroyed) work();
    };
    // After a stall, timers run before sockets are read. Let a waiting answer in first.
    const timer = setInterval(() => setImmediate(check), intervalMs).unref();
    this.#session.once('close', () => {
      clearInterval(timer);
    });
  }
}
