import { Agent, request } from 'node:http';
import type { Socket } from 'node:net';
import { messageOf } from '../telemetry/message-of.js';
import type { Connection, HttpRequest, HttpResponse } from './connection.js';
import { NetworkError } from './errors.js';

/** Shorter than servers' own limits, so that they seldom close a socket as we reuse it. */
const IDLE_MS = 4000;

/** A kept-alive socket that carries one request at a time. */
export class Http1Connection implements Connection {
  readonly closed: Promise<void>;
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 1, timeout: IDLE_MS });
  #busy = false;
  #retired = false;

  constructor(
    private readonly host: string,
    private readonly socket: Socket,
  ) {
    this.#agent.createConnection = () => socket;
    this.closed = new Promise((resolve) => socket.once('close', resolve));
    socket.on('free', () => {
      this.#busy = false;
      if (this.#retired) this.destroy();
    });
  }

  get available(): boolean {
    return !this.#busy && !this.#retired && this.socket.writable;
  }

  send({ method, path, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
    this.#busy = true;
    return new Promise((resolve, reject) => {
      const all = { ...headers, host: this.host };
      const outgoing = request({ agent: this.#agent, method, path, headers: all });
      const unlink = signal.onAbort(() => outgoing.destroy(signal.reason as Error));
      outgoing.once('close', unlink);
      outgoing.on('error', (cause) => {
        reject(new NetworkError(messageOf(cause), { sent: true, cause }));
      });
      outgoing.once('response', (incoming) => {
        resolve({ status: incoming.statusCode ?? 0, headers: incoming.headers, body: incoming });
      });
      outgoing.end(body);
    });
  }

  retire(): void {
    this.#retired = true;
    if (!this.#busy) this.destroy();
  }

  destroy(): void {
    this.socket.destroy();
  }
}
