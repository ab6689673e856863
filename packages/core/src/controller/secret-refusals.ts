import { ApiError, loggable } from '../client/errors.js';

/** The server's own words, up to where those of a webhook or a policy begin. */
const UP_TO_ADMITTER = /^[^]*?(webhook "[^"]*"|AdmissionPolicy '[^']*'|policy "[^"]*")/;

/**
 * A refused write to a Secret, without any text that may quote its values. The error goes on to
 * logs, `explain`, events and conditions, whose readers need not be allowed the Secret.
 */
export function withoutSecretValues(error: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  const { code, reason, details } = error;
  const start = UP_TO_ADMITTER.exec(error.message)?.[0];
  const message = start
    ? `${start} did not admit it, in words that are withheld since they may quote a Secret`
    : loggable(error);
  if (message === error.message) return error;
  // Of an `Invalid`, `loggable` would print the causes, and not who refused.
  return new ApiError(
    code,
    start && reason === 'Invalid' ? { message } : { message, reason, details },
  );
}
