import { STATUS_CODES } from 'node:http';

export interface Answer {
  readonly code: number;
  readonly contentType: string;
  readonly body: string;
}

export function text(body: string, code = 200): Answer {
  return { code, contentType: 'text/plain; charset=utf-8', body };
}

export function json(value: unknown, code = 200): Answer {
  return { code, contentType: 'application/json', body: `${JSON.stringify(value, null, 2)}\n` };
}

/** A `Status`, which Kubernetes clients turn into a message. */
export function failure(code: number, message: string, more?: object): Answer {
  const reason = code === 500 ? 'InternalError' : STATUS_CODES[code]?.replaceAll(' ', '');
  const status = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure' };
  return json({ ...status, message, reason, ...more, code }, code);
}

export const NOT_FOUND = text('404 page not found\n', 404);
