import { levels, pino } from 'pino';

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

/** What `createLogger` takes. */
export interface LoggerOptions {
  /** Default: `info`. */
  readonly level?: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  /** `klog` is the line layout of Kubernetes' own components. Default: `text`. */
  readonly format?: 'text' | 'json' | 'klog';
  /** Asked at each debug entry, so that those can be turned on and off while running. It overrides `level` for them. */
  readonly isDebugOn?: () => boolean;
  /** Receives each line, with its newline. Default: standard error, which drops lines while 4 MiB are unread. */
  readonly write?: (line: string) => void;
}

/** A logger that writes one line for each entry, whatever the values hold. */
export function createLogger(options: LoggerOptions = {}): Logger {
  const { level = 'info', format = 'text', isDebugOn } = options;
  const write = options.write ?? writeToStandardError;
  const least = levels.values[level] ?? Infinity;
  return pino(
    {
      level: isDebugOn ? 'debug' : level,
      hooks: !isDebugOn
        ? {}
        : {
            logMethod(entry, method, severity) {
              const isOn = severity === levels.values.debug ? isDebugOn() : severity >= least;
              if (isOn) method.apply(this, entry);
            },
          },
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    {
      write(json) {
        write(
          format === 'json' ? json : `${printable(LAYOUTS[format](JSON.parse(json) as Entry))}\n`,
        );
      },
    },
  );
}

/** A pipe that nobody reads would otherwise keep every line in memory. */
function writeToStandardError(line: string): void {
  if (process.stderr.writableLength < MOST_UNREAD_BYTES) process.stderr.write(line);
}

interface Entry {
  readonly time: string;
  readonly level: string;
  readonly msg: string;
}

const LAYOUTS = { text: asText, klog: asKlog };

function asText({ time, level, msg, ...fields }: Entry): string {
  const pairs = Object.entries(fields).map(([name, value]) => ` ${name}=${quoted(value)}`);
  return `${time} ${level.toUpperCase().padEnd(5)} ${msg}${pairs.join('')}`;
}

/** klog's time is local and has microseconds. Parsers need a `file:line`, which would cost a stack trace. */
function asKlog({ time, level, msg, ...fields }: Entry): string {
  const at = new Date(time);
  const local = new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString();
  const stamp = `${local.slice(5, 7)}${local.slice(8, 10)} ${local.slice(11, 23)}000`;
  const letter = level === 'debug' ? 'I' : level.charAt(0).toUpperCase();
  const pairs = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  return `${letter}${stamp} ${String(process.pid).padStart(7)} main.js:0] ${JSON.stringify(msg)}${pairs.join('')}`;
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
