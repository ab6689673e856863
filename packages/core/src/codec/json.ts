import { randomUUID } from 'node:crypto';
import { DecodeError } from './codec.js';

const MAYBE_UNSAFE_INTEGER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `JSON.parse`, with an error that does not quote the text, which may hold a secret. */
export function parseJson(
  text: string,
  revive?: (key: string, value: unknown) => unknown,
): unknown {
  try {
    return JSON.parse(text, revive);
  } catch {
    throw new DecodeError(`the server sent ${text.length} characters that are not valid JSON`);
  }
}

/** Parses JSON that may be written back: an integer that a double would round becomes a `bigint`. */
export function parseExactJson(text: string): unknown {
  if (!MAYBE_UNSAFE_INTEGER.test(text)) return parseJson(text);
  const mark = randomUUID();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  return parseJson(marked, (_key, value) =>
    typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/** `JSON.stringify` that writes a `bigint` as a number. Use it on any whole object. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    const mark = randomUUID();
    const marked = JSON.stringify(value, (_key, item: unknown) =>
      typeof item === 'bigint' ? `${mark}${item}` : item,
    );
    return marked.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
  }
}
