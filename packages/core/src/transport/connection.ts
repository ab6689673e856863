import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { LightSignal } from '../time/light-signal.js';

export interface HttpRequest {
  readonly method: string;
  /** The path and query, already escaped. */
  readonly path: string;
  readonly headers: OutgoingHttpHeaders;
  readonly body?: string;
  /** Ends the request at any stage, the reading of its body included. */
  readonly signal: LightSignal;
}

/** Read it to its end, or abort the request. Only its connection knows when it is safe to destroy. */
export type Body = Omit<Readable, 'destroy'>;

export interface HttpResponse {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Body;
}

/** One socket to the apiserver. */
export interface Connection {
  /** Whether it can take another request now. */
  readonly available: boolean;
  /** Resolves when the socket has closed. */
  readonly closed: Promise<void>;
  /** Starts sending before it returns. Rejects with a `NetworkError`. */
  send(request: HttpRequest): Promise<HttpResponse>;
  /** Takes no more requests, and closes when the open ones finish. */
  retire(): void;
  destroy(): void;
}
