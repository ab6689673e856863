import type { Model } from '../api/model.js';
import { isRecord } from '../api/values.js';
import { DecodeError } from '../codec/codec.js';
import { messageOf } from '../telemetry/message-of.js';
import { NetworkError } from '../transport/errors.js';

type Status = Model<'V1Status'>;

/** The apiserver's refusal. The message is the server's own. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  /** The HTTP status. */
  readonly code: number;
  /** Such as `Conflict` or `AlreadyExists`. Empty when the answer was not a Status. */
  readonly reason: string;
  readonly details: NonNullable<Status['details']>;
  readonly retryAfterMs?: number;

  constructor(code: number, body: unknown, retryAfter?: string) {
    const status: Status = isRecord(body) ? body : {};
    const text = typeof body === 'string' && body.trim() ? `: ${body.trim().slice(0, 200)}` : '';
    super(status.message ?? `the server answered ${code}${text}`);
    this.code = code;
    this.reason = status.reason ?? '';
    this.details = status.details ?? {};
    const seconds = Number(retryAfter ?? this.details.retryAfterSeconds);
    if (seconds >= 0) this.retryAfterMs = seconds * 1000;
  }
}

/** Whether the apiserver refused for this reason, or with a cause of this type. */
export function hasReason(error: unknown, reason: string): boolean {
  if (!(error instanceof ApiError)) return false;
  return (
    error.reason === reason || !!error.details.causes?.some((cause) => cause.reason === reason)
  );
}

/** The earlier name of `hasReason`. */
export const refusedFor = hasReason;

/**
 * Whether the server says that the object of this name does not exist. A 404 for a path that it
 * does not serve names no object, and proves nothing.
 */
export function isAbsent(error: unknown, name: string): boolean {
  return error instanceof ApiError && error.reason === 'NotFound' && error.details.name === name;
}

/** Whether a precondition on the object of this name failed. Quota admission also answers 409, naming the quota. */
export function isConflictOn(error: unknown, name: string): error is ApiError {
  return error instanceof ApiError && error.reason === 'Conflict' && error.details.name === name;
}

/** A conflict that we found ourselves, in the form of the server's. */
export function conflictOn({ id }: { readonly id: string }, name: string): ApiError {
  const message = `${id} ${JSON.stringify(name)} has changed since it was read`;
  return new ApiError(409, { reason: 'Conflict', message, details: { name } });
}

/** Whether the server no longer has the version that a watch or a continue token is at. */
export function isExpired(error: unknown): boolean {
  return error instanceof ApiError && error.code === 410;
}

/** Whether a write that failed this way may have happened all the same. */
export function isOutcomeUnknown(error: unknown): boolean {
  if (error instanceof ApiError) return error.code >= 500;
  return error instanceof NetworkError ? error.sent : error instanceof DecodeError;
}

/** An error's text for a log. The server quotes the values that it finds invalid, which may be secret. */
export function loggable(error: unknown): string {
  if (!(error instanceof ApiError) || error.reason !== 'Invalid') return messageOf(error);
  const { kind = 'the object', name = '', causes = [] } = error.details;
  const fields = causes.map(({ field = '', reason = '' }) => `${field} (${reason})`);
  return `${kind} ${JSON.stringify(name)} is invalid: ${fields.join(', ')}`;
}
