const REASONS = new Map([
  [400, 'BadRequest'],
  [401, 'Unauthorized'],
  [403, 'Forbidden'],
  [404, 'NotFound'],
  [409, 'Conflict'],
  [410, 'Expired'],
  [422, 'Invalid'],
  [429, 'TooManyRequests'],
  [500, 'InternalError'],
  [503, 'ServiceUnavailable'],
  [504, 'Timeout'],
]);
const LENGTH_BYTES = 4;
const EXPIRED = 'too old resource version (from the fault proxy)';

export interface Refusal {
  readonly code: number;
  readonly reason?: string;
  readonly message?: string;
}

export function statusOf({ code, reason = REASONS.get(code), message }: Refusal): object {
  message ??= `${reason ?? code} (from the fault proxy)`;
  return {
    kind: 'Status',
    apiVersion: 'v1',
    metadata: {},
    status: 'Failure',
    message,
    reason,
    code,
  };
}

/** The watch event that says that a version is too old. */
export function expiryEvent(contentType: string): Buffer {
  if (!isProtobuf(contentType)) {
    const object = statusOf({ code: 410, message: EXPIRED });
    return Buffer.from(`${JSON.stringify({ type: 'ERROR', object })}\n`);
  }
  const code410 = Buffer.from([6 << 3, 0x9a, 0x03]);
  const status = [field(2, 'Failure'), field(3, EXPIRED), field(4, 'Expired'), code410];
  const envelope = ['k8s\0', field(1, field(1, 'v1'), field(2, 'Status')), field(2, ...status)];
  const event = Buffer.concat([field(1, 'ERROR'), field(2, field(1, ...envelope))]);
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(event.length);
  return Buffer.concat([length, event]);
}

/** A length-delimited protobuf field. Ours are all under 128 bytes, so the length takes one. */
function field(number: number, ...parts: (string | Buffer)[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([(number << 3) | 2, content.length]), content]);
}

/** Regroups a watch's bytes into whole events, so that a fault can come between two. */
export async function* eventsIn(
  body: AsyncIterable<Buffer>,
  contentType: string,
): AsyncGenerator<Buffer> {
  const sizeOfFirst = isProtobuf(contentType)
    ? (bytes: Buffer) => (bytes.length < LENGTH_BYTES ? 0 : LENGTH_BYTES + bytes.readUInt32BE())
    : (bytes: Buffer) => bytes.indexOf('\n') + 1;
  let rest = Buffer.alloc(0);
  for await (const chunk of body) {
    rest = Buffer.concat([rest, chunk]);
    for (let size; (size = sizeOfFirst(rest)) > 0 && size <= rest.length;) {
      yield rest.subarray(0, size);
      rest = rest.subarray(size);
    }
  }
  if (rest.length > 0) yield rest;
}

function isProtobuf(contentType: string): boolean {
  return contentType.includes('protobuf');
}
