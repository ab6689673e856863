import { formatDuration, parseDuration } from '../time/duration.js';

/** A setting of a controller: a typed value in code, and a flag of the manager. */
export interface Option<T> {
  readonly kind: 'duration' | 'integer' | 'number' | 'boolean' | 'gate' | 'string' | 'list';
  /** The flag without its dashes, or the name of a feature gate. */
  readonly flag: string;
  readonly help: string;
  readonly default: T;
  /** Reads a flag's text. It throws a `RangeError` that says what is wrong. */
  parse(text: string): T;
  format(value: T): string;
  /** Throws a `RangeError` for a value that is out of bounds. */
  check(value: T): void;
}

/** A controller's options, by their names in code. */
export type Options = Readonly<Record<string, Option<unknown>>>;
/** The values of those options. */
export type ValuesOf<O extends Options> = { readonly [K in keyof O]: O[K]['default'] };

/** Inclusive, and in milliseconds for a duration. Default: zero or more. */
interface Bounds {
  readonly min?: number;
  readonly max?: number;
}

function bounded(
  parts: Omit<Option<number>, 'check'>,
  { min = 0, max = Infinity }: Bounds = {},
): Option<number> {
  return {
    ...parts,
    check(value) {
      if (!Number.isFinite(value) || (parts.kind === 'integer' && !Number.isSafeInteger(value))) {
        throw new RangeError(`${value} is not a usable ${parts.kind}`);
      }
      if (value < min) throw new RangeError(`it must be at least ${parts.format(min)}`);
      if (value > max) throw new RangeError(`it must be at most ${parts.format(max)}`);
    },
  };
}

function numberParser(syntax: RegExp, what: string): (text: string) => number {
  return (text) => {
    if (!syntax.test(text)) throw new RangeError(`${JSON.stringify(text)} is not ${what}`);
    return Number(text);
  };
}

function parseBoolean(text: string): boolean {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  if (/^(0|f|F|false|False|FALSE)$/.test(text)) return false;
  throw new RangeError(`${JSON.stringify(text)} is neither true nor false`);
}

function parseList(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

const unchecked = { format: String, check: () => undefined };

/** Declares options. Flags are spelled and read as Go's are. */
export const option = {
  /** Milliseconds in code, and `1m30s` in a flag. */
  duration(flag: string, fallback: string, help = '', bounds?: Bounds): Option<number> {
    const text = { parse: parseDuration, format: formatDuration };
    return bounded(
      { kind: 'duration', flag, help, default: parseDuration(fallback), ...text },
      bounds,
    );
  },

  integer(flag: string, fallback: number, help = '', bounds?: Bounds): Option<number> {
    const parse = numberParser(/^[+-]?\d+$/, 'a whole number');
    return bounded(
      { kind: 'integer', flag, help, default: fallback, parse, format: String },
      bounds,
    );
  },

  number(flag: string, fallback: number, help = '', bounds?: Bounds): Option<number> {
    const parse = numberParser(/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i, 'a number');
    return bounded(
      { kind: 'number', flag, help, default: fallback, parse, format: String },
      bounds,
    );
  },

  boolean(flag: string, fallback: boolean, help = ''): Option<boolean> {
    return { kind: 'boolean', flag, help, default: fallback, parse: parseBoolean, ...unchecked };
  },

  /** Set with `--feature-gates=Name=true`. */
  gate(name: string, fallback: boolean, help = ''): Option<boolean> {
    return { ...option.boolean(name, fallback, help), kind: 'gate' };
  },

  string(flag: string, fallback: string, help = ''): Option<string> {
    return { kind: 'string', flag, help, default: fallback, parse: String, ...unchecked };
  },

  /** Separated by commas in a flag. */
  list(flag: string, fallback: readonly string[], help = ''): Option<readonly string[]> {
    return { kind: 'list', flag, help, default: fallback, parse: parseList, ...unchecked };
  },
};
