import { randomUUID } from 'node:crypto';
import { forEachContainer } from '../api/values.js';
import { DecodeError, MAX_NESTING } from './codec.js';

/** Spelt out, since V8 then skips through a text eight times as fast as for `{16}`. */
const SIXTEEN_DIGITS = new RegExp('\\d'.repeat(16));
const MAYBE_UNSAFE_INTEGER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON that is valid, perhaps, but nested too deep to work on. */
export class NestingError extends DecodeError {}

/** `JSON.parse`, with an error that does not quote the text, which may hold a secret. */
export function parseJson(text: string): unknown {
  if (text.length > 2 * MAX_NESTING) checkNesting(text);
  return parseAtAnyDepth(text);
}

/** Only for reading a field near the top. */
export function parseAtAnyDepth(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new DecodeError(`the server sent ${text.length} characters that are not valid JSON`);
  }
}

function checkNesting(text: string): void {
  for (let i = 0, depth = 0, inString = false; i < text.length; i++) {
    const character = text[i];
    if (character === '\\') i++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === '}' || character === ']') depth--;
    else if ((character === '{' || character === '[') && ++depth > MAX_NESTING) {
      throw new NestingError(`the server sent JSON nested more than ${MAX_NESTING} deep`);
    }
  }
}

/** Parses JSON that may be written back: an integer that a double would round becomes a `bigint`. */
export function parseExactJson(text: string): unknown {
  // Checked first: quoting a number can make bad JSON valid, and an unclosed string is slow to scan.
  const rounded = parseJson(text);
  if (!SIXTEEN_DIGITS.test(text) || !MAYBE_UNSAFE_INTEGER.test(text)) return rounded;
  const mark = randomUUID();
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  const parsed = parseJson(marked);
  forEachContainer(parsed, (container) => {
    for (const [key, value] of Object.entries(container)) {
      if (typeof value === 'string' && value.startsWith(mark))
        container[key] = BigInt(value.slice(mark.length));
    }
  });
  return parsed;
}

/** JSON text that `stringifyJson` writes as it is, for a field whose very bytes are stored, such as a ControllerRevision's `data`. */
export class RawJson {
  constructor(readonly text: string) {}

  /** Like a `bigint`, it makes a plain `JSON.stringify` throw rather than write something else. */
  toJSON(): bigint {
    return 0n;
  }
}

/** `JSON.stringify` that writes a `bigint` as a number, and `RawJson` as its text. Use it on any whole object. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    const mark = randomUUID();
    const texts: string[] = [];
    const marked = JSON.stringify(
      value,
      function (this: Record<string, unknown>, key, item: unknown) {
        if (typeof item !== 'bigint') return item;
        const original = this[key];
        return `${mark}${texts.push(original instanceof RawJson ? original.text : String(item)) - 1}`;
      },
    );
    return marked.replace(
      new RegExp(`"${mark}(\\d+)"`, 'g'),
      (_all, at: string) => texts[Number(at)] ?? '',
    );
  }
}

/** The same JSON, with the five characters escaped that Go's encoder escapes and JavaScript's does not. */
export function withGoEscapes(json: string): string {
  return json.replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
