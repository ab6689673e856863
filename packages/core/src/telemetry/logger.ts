import { pino } from 'pino';

const MOST_UNREAD_BYTES = 4 * 2 ** 20;

type LogMethod = (fields: object, message: string) => void;

/** The part of a pino logger that is used here. Values go in `fields`, never in `message`. */
export interface Logger {
  readonly debug: LogMethod;
  readonly info: LogMethod;
  readonly warn: LogMethod;
  readonly error: LogMethod;
  child(fields: Record<string, unknown>): Logger;
}

export interface LoggerOptions {
  /** Default: `info`. */
  readonly level?: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  /** Default: `text`. */
  readonly format?: 'text' | 'json';
  /** Receives each line, with its newline. Default: standard error, which drops lines while 4 MiB are unread. */
  readonly write?: (line: string) => void;
}

/** A logger that writes one line for each entry, whatever the values hold. */
export function createLogger(options: LoggerOptions = {}): Logger {
  const { level = 'info', format = 'text' } = options;
  const write = options.write ?? writeToStandardError;
  return pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    {
      write(json) {
        write(format === 'json' ? json : asText(json));
      },
    },
  );
}

/** A pipe that nobody reads would otherwise keep every line in memory. */
function writeToStandardError(line: string): void {
  if (process.stderr.writableLength < MOST_UNREAD_BYTES) process.stderr.write(line);
}

function asText(json: string): string {
  const { time, level, msg, ...fields } = JSON.parse(json) as Record<string, unknown>;
  const pairs = Object.entries(fields).map(([name, value]) => ` ${name}=${quoted(value)}`);
  const line = `${String(time)} ${String(level).toUpperCase().padEnd(5)} ${String(msg)}${pairs.join('')}`;
  return `${printable(line)}\n`;
}

function quoted(value: unknown): string {
  return typeof value === 'string' && /^[\w./:@-]+$/.test(value) ? value : JSON.stringify(value);
}

/** Escapes whatever would break a line or steer a terminal. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
