import type { KubeObject } from '../api/model.js';
import type { View } from '../api/resource.js';
import { parseExactJson, stringifyJson, withGoEscapes } from '../codec/json.js';
import {
  acceptFor,
  asObject,
  codecFor,
  DEFAULT_CONTENT_TYPE,
  refusalBody,
  type ContentType,
} from '../codec/negotiation.js';
import { yamlSafe } from '../codec/yaml-safe.js';
import { Metrics } from '../telemetry/metrics.js';
import { backoffMs, jittered } from '../time/backoff.js';
import { systemClock } from '../time/clock.js';
import { LightSignal } from '../time/light-signal.js';
import { abortable, onAbort, pause } from '../time/signals.js';
import type { HttpResponse } from '../transport/connection.js';
import type { Credential, Credentials } from '../transport/credentials.js';
import { NetworkError } from '../transport/errors.js';
import type { Transport } from '../transport/transport.js';
import { withAbsenceConfirmed, withAdvice } from './absence.js';
import { readBody } from './body.js';
import { clientMetrics, type ClientMetrics } from './client-metrics.js';
import { ApiError } from './errors.js';
import { withQuery, type Query } from './paths.js';
import { RateLimiter, type RateLimit } from './rate-limiter.js';
import type { WarningListener } from './server-warnings.js';
import { TimedWrite, type WriteWindow } from './write-window.js';

const TIMEOUT_MS = 60_000;
const STALL_MS = 1000;
const MOST_TRIES_WHEN_TOLD_TO_WAIT = 10;
const MOST_TRIES_AFTER_A_BREAK = 3;
const LONGEST_RETRY_AFTER_MS = 30_000;
const RETRY_BACKOFF = { firstMs: 100, maxMs: 2000 };

/** How one caller's requests behave. */
export interface RequestPolicy {
  /** Ends waits and reads. A write that has left is seen through, so that its outcome is known. */
  readonly signal?: AbortSignal;
  /** The deadline of each try. Default: 60 s. */
  readonly timeoutMs?: number;
  /** Throws to stop a write. It runs just before each try leaves. */
  readonly fence?: () => void;
  /** @internal Shortens the time that the server may spend on a write. */
  readonly writeWindow?: WriteWindow;
  /** Called when a try has gone unanswered for a second, or the next must wait as long. */
  readonly onStall?: () => void;
  /** Yields to other requests at the rate limit. */
  readonly background?: boolean;
  /** False for a caller that has its own schedule of retries. Default: true. */
  readonly retry?: boolean;
}

/** What `Client.request` sends. */
export interface RestRequest extends RequestPolicy {
  /** Default: GET. */
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Query;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
  /** Whether a try that reaches its deadline is the last. */
  readonly isDeadlineFinal?: boolean;
}

/** What the server does about a written field that it does not know: drop it, drop it and warn, or refuse the write. */
export type FieldValidation = 'Ignore' | 'Warn' | 'Strict';

export interface RestOptions {
  readonly transport: Transport;
  readonly credentials: Credentials;
  readonly userAgent: string;
  readonly rateLimit?: RateLimit;
  readonly metrics?: Metrics;
  readonly contentType?: ContentType;
  readonly fieldValidation?: FieldValidation;
  readonly onWarning?: WarningListener;
  /** Whether the credentials stand in for others, and may be allowed only to list what those could get. */
  readonly mayLackGet?: () => boolean;
}

type Read<T> = (response: HttpResponse) => Promise<T>;

/** One identity's requests: credentials, rate limit, deadlines, and the retries that are always safe. */
export class Rest {
  readonly transport: Transport;
  /** What reads of projections prefer. */
  readonly contentType: ContentType;
  readonly fieldValidation: FieldValidation;
  readonly #options: RestOptions;
  readonly #limiter: RateLimiter;
  readonly #metrics: ClientMetrics;
  readonly #host: string;

  constructor(options: RestOptions) {
    this.transport = options.transport;
    this.contentType = options.contentType ?? DEFAULT_CONTENT_TYPE;
    this.fieldValidation = options.fieldValidation ?? 'Ignore';
    this.#options = options;
    this.#host = options.transport.server.host;
    this.#limiter = new RateLimiter(options.rateLimit ?? { qps: 0, burst: 0 }, systemClock);
    this.#metrics = clientMetrics(options.metrics ?? new Metrics());
  }

  get mayLackGet(): boolean {
    return this.#options.mayLackGet?.() ?? false;
  }

  /** Sends a request whose answer is one JSON value. */
  json(request: RestRequest): Promise<unknown> {
    return this.stream(request, async (response) => {
      const bytes = await this.#bytesOf(response, request);
      return response.status === 204 ? undefined : parseExactJson(bytes.toString());
    });
  }

  /** Sends a request whose answer is one object, and asks for no more of it than `view` needs. */
  object<T extends KubeObject>(view: View<T>, request: RestRequest): Promise<T> {
    const accept = acceptFor(view, 'object', this.contentType);
    return this.stream({ ...request, accept }, async (response) => {
      const bytes = await this.#bytesOf(response, request);
      const codec = codecFor(view, response.headers['content-type']);
      return asObject(view, codec.object(bytes), codec);
    });
  }

  /** Sends a request and gives a successful answer to `read`, once, under the same deadline. */
  async stream<T>(request: RestRequest, read: Read<T>): Promise<T> {
    const { signal } = request;
    const { credentials } = this.#options;
    for (let tries = 1; ; tries++) {
      signal?.throwIfAborted();
      await this.#throttle(request);
      const held = credentials.current();
      const credential = held instanceof Promise ? await abortable(held, signal) : held;
      const progress = { isLastTry: false };
      try {
        return await this.#try(request, credential, progress, (response) => {
          progress.isLastTry = true;
          return read(response);
        });
      } catch (error) {
        if (progress.isLastTry || this.transport.closed) throw error;
        const code = error instanceof ApiError ? error.code : '<error>';
        const renewed = code === 401 && (await credentials.replace(credential)) && tries === 1;
        const delayMs = renewed ? 0 : retryDelayMs(request, error, tries);
        if (delayMs === undefined)
          throw withAdvice(request, await withAbsenceConfirmed(this, request, error));
        this.#metrics.retries.inc({ code, ...this.#labels(request) });
        if (delayMs >= STALL_MS) request.onStall?.();
        await pause(systemClock, delayMs, signal);
      }
    }
  }

  async #bytesOf({ body }: HttpResponse, request: RestRequest): Promise<Buffer> {
    const bytes = await readBody(body);
    this.#metrics.responseSize.observe(this.#labels(request), bytes.length);
    return bytes;
  }

  async #throttle(request: RestRequest): Promise<void> {
    if (request.query?.watch) return;
    const startedAt = performance.now();
    await this.#limiter.take(request.signal, request.background);
    this.#metrics.throttled.observe(this.#labels(request), (performance.now() - startedAt) / 1000);
  }

  async #try<T>(
    request: RestRequest,
    credential: Credential,
    progress: { isLastTry: boolean },
    read: Read<T>,
  ): Promise<T> {
    const { signal, onStall, timeoutMs = TIMEOUT_MS } = request;
    const attempt = new LightSignal();
    const unlink = onAbort(signal, () => {
      attempt.abort(signal?.reason);
    });
    const cancelStall = onStall && systemClock.after(STALL_MS, onStall);
    const cancelDeadline = systemClock.after(timeoutMs, () => {
      if (request.isDeadlineFinal) progress.isLastTry = true;
      attempt.abort(new Error(`no answer within ${timeoutMs / 1000} s`));
    });
    let timed: TimedWrite | undefined;
    try {
      const response = await this.#send(request, credential, attempt, () => {
        signal?.throwIfAborted();
        if (isRead(request)) return undefined;
        request.fence?.();
        unlink();
        // Only now, since waiting for a connection may have used some of the window.
        timed = request.writeWindow && new TimedWrite(request.writeWindow, timeoutMs);
        return timed && { ...request.query, timeout: `${timed.timeoutMs}ms` };
      });
      if (response.status !== 401) this.#options.credentials.accept(credential);
      if (response.status < 200 || response.status >= 300) throw await refusalIn(response);
      const result = await read(response);
      // Node ends a cancelled HTTP/2 stream as if it were complete.
      if (attempt.aborted && isRead(request)) {
        throw new NetworkError('the answer was cut short', {
          sent: true,
          cause: attempt.reason,
        });
      }
      return result;
    } catch (error) {
      attempt.abort(error);
      timed?.failed(error);
      throw error;
    } finally {
      unlink();
      cancelStall?.();
      cancelDeadline();
    }
  }

  /** @param lastCheck Runs just before the request leaves, and may return another query for it. */
  async #send(
    request: RestRequest,
    { token, certificate, headers: fixed }: Credential,
    signal: LightSignal,
    lastCheck: () => Query | undefined,
  ): Promise<HttpResponse> {
    const {
      method = 'GET',
      accept = 'application/json',
      contentType = 'application/json',
    } = request;
    const body = request.body === undefined ? undefined : encode(request.body, contentType);
    const size = body === undefined ? 0 : Buffer.byteLength(body);
    const headers = {
      accept,
      'user-agent': this.#options.userAgent,
      ...(body !== undefined && { 'content-type': contentType, 'content-length': size }),
      // Like client-go, send no secret in the clear.
      ...(this.transport.server.protocol === 'https:' && {
        ...fixed,
        ...(token !== undefined && { authorization: `Bearer ${token}` }),
      }),
    };
    const labels = this.#labels(request);
    const startedAt = performance.now();
    let code: string | number = '<error>';
    try {
      const outgoing = { method, path: request.path, headers, body, signal };
      const beforeSend = (): void => {
        outgoing.path = withQuery(request.path, lastCheck() ?? request.query ?? {});
      };
      const response = await this.transport.send(outgoing, { certificate, beforeSend });
      code = response.status;
      if (response.headers.warning) this.#options.onWarning?.(response.headers.warning, request);
      return response;
    } finally {
      this.#metrics.requests.inc({ code, host: labels.host, method });
      this.#metrics.requestSize.observe(labels, size);
      this.#metrics.duration.observe(labels, (performance.now() - startedAt) / 1000);
    }
  }

  #labels({ method = 'GET' }: RestRequest): { host: string; verb: string } {
    return { host: this.#host, verb: method };
  }
}

function encode(body: unknown, contentType: string): string {
  const json = stringifyJson(body);
  // The server compares the strings of a `test` as they are spelt, with its own spelling of the object.
  if (contentType === 'application/json-patch+json') return withGoEscapes(json);
  return contentType.endsWith('+yaml') ? yamlSafe(json) : json;
}

function isRead({ method = 'GET' }: RestRequest): boolean {
  return method === 'GET';
}

async function refusalIn({ status, headers, body }: HttpResponse): Promise<ApiError> {
  // The status line is the answer. A body that is cut short only loses the explanation.
  const bytes = await readBody(body).catch(() => Buffer.alloc(0));
  return new ApiError(status, refusalBody(bytes, headers['content-type']), headers['retry-after']);
}

/** How long to wait before sending again, or `undefined` if that is useless or could repeat a write. */
function retryDelayMs(request: RestRequest, error: unknown, tries: number): number | undefined {
  if (request.retry === false || request.signal?.aborted) return undefined;
  const ownDelayMs = jittered(backoffMs(tries, RETRY_BACKOFF));
  if (error instanceof NetworkError) {
    const safe = !error.sent || isRead(request);
    return safe && tries < MOST_TRIES_AFTER_A_BREAK ? ownDelayMs : undefined;
  }
  if (!(error instanceof ApiError) || tries >= MOST_TRIES_WHEN_TOLD_TO_WAIT) return undefined;
  const { code, retryAfterMs } = error;
  const toldToWait = code === 429 || (code >= 500 && isRead(request) && retryAfterMs !== undefined);
  return toldToWait ? Math.min(retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS) + ownDelayMs : undefined;
}
