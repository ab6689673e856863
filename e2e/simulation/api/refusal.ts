/** A request that the server turns down. It is sent as a Status. */
export class Refusal extends Error {
  constructor(
    readonly code: number,
    readonly reason: string,
    message: string,
    readonly details: object = {},
  ) {
    super(message);
  }

  toJSON(): object {
    const { code, reason, message, details } = this;
    return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message, details };
  }
}

/** A request that the model has no answer to. It fails the run, so that no gap goes unnoticed. */
export class NotModelled extends Error {}

export const notFound = (name: string) =>
  new Refusal(404, 'NotFound', `"${name}" not found`, { name });

export const conflict = (name: string, why: string) =>
  new Refusal(409, 'Conflict', `Operation cannot be fulfilled on "${name}": ${why}`, { name });

export const invalid = (name: string, why: string) =>
  new Refusal(422, 'Invalid', `"${name}" is invalid: ${why}`, { name });

export const forbidden = (name: string, why: string, causes?: object[]) =>
  new Refusal(403, 'Forbidden', `"${name}" is forbidden: ${why}`, { name, causes });
