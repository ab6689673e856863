import { parseArgs } from 'node:util';
import { option, type Option, type ValuesOf } from '../controller/options.js';
import { messageOf } from '../telemetry/message-of.js';
import { ConfigError } from '../transport/errors.js';
import { suggestion } from './suggestion.js';

export type Flag<T = unknown> = Option<T> & { readonly short?: string };
export type Flags = Readonly<Record<string, Flag>>;

/** A text that must be one of `allowed`. The first is the default. */
export function choice<const T extends string>(
  flag: string,
  allowed: readonly [T, ...T[]],
  help: string,
): Flag<T> {
  const choices = allowed.length > 1 ? ` One of ${allowed.join(', ')}.` : '';
  const parse = (text: string): T => {
    const value = allowed.find((one) => one === text);
    if (value === undefined) throw new RangeError(`it must be ${allowed.join(' or ')}`);
    return value;
  };
  return { ...option.string(flag, '', help + choices), default: allowed[0], parse };
}

/** Arguments read as Go's pflag reads them: a boolean takes its value only after `=`. */
export class CommandLine {
  readonly positionals: readonly string[];
  readonly #texts = new Map<string, string[]>();

  constructor(argv: readonly string[], known: readonly Flag[]) {
    const byName = new Map(known.map((flag) => [flag.flag, flag]));
    const { tokens, positionals } = parseArgs({
      args: argv.map(respelled),
      options: Object.fromEntries(
        known.map(({ flag, kind }) => [flag, { type: kind === 'boolean' ? kind : 'string' }]),
      ),
      strict: false,
      tokens: true,
    });
    this.positionals = positionals;
    for (const token of tokens) {
      if (token.kind !== 'option') continue;
      const flag = token.rawName.startsWith('--') ? byName.get(token.name) : undefined;
      if (!flag) {
        const typed = argv[token.index]?.replace(/=.*/s, '') ?? token.rawName;
        const hint = suggestion(typed.replace(/^-+/, ''), [...byName.keys()], '--');
        throw new ConfigError(`unknown flag ${typed}${hint}`);
      }
      const text = token.value ?? (flag.kind === 'boolean' ? 'true' : undefined);
      if (text === undefined) throw new ConfigError(`--${flag.flag} needs a value`);
      this.#texts.set(flag.flag, [...this.texts(flag), text]);
    }

    /** Gives a flag its long name with dashes, so that `-v=2`, `-v2` and `--kube_api_qps` work. */
    function respelled(argument: string): string {
      const [, letter, value] = /^-([a-zA-Z])(?:=?(.+))?$/s.exec(argument) ?? [];
      const flag = letter && known.find(({ short }) => short === letter);
      // `-horizontalpodautoscaling`, as a value of --controllers, is not `-h`.
      if (flag && (flag.kind !== 'boolean' || value === undefined)) {
        return `--${flag.flag}${value === undefined ? '' : `=${value}`}`;
      }
      return argument.replace(/^--[^=]+/, (name) => name.replaceAll('_', '-'));
    }
  }

  /** Throws for an argument that is no flag. `commands` are those that could have come first. */
  refuseArguments(commands: readonly string[]): void {
    const [stray] = this.positionals;
    if (stray === undefined) return;
    const hint = /^(true|false)$/i.test(stray)
      ? `; a switch takes its value after "=", as in --leader-elect=${stray}`
      : commands.includes(stray)
        ? '; put it before the flags'
        : suggestion(stray, commands);
    throw new ConfigError(`unexpected argument ${JSON.stringify(stray)}${hint}`);
  }

  has({ flag }: Flag): boolean {
    return this.#texts.has(flag);
  }

  /** What followed each use of a flag. */
  texts({ flag }: Flag): readonly string[] {
    return this.#texts.get(flag) ?? [];
  }

  /** The last use wins, except that the uses of a list add up. */
  value<T>(flag: Flag<T>): T {
    const texts = this.texts(flag);
    const text = flag.kind === 'list' && texts.length > 0 ? texts.join(',') : texts.at(-1);
    if (text === undefined) return flag.default;
    try {
      const value = flag.parse(text);
      flag.check(value);
      return value;
    } catch (cause) {
      throw new ConfigError(`--${flag.flag}: ${messageOf(cause)}`, { cause });
    }
  }

  values<F extends Flags>(flags: F): ValuesOf<F> {
    const entries = Object.entries(flags).map(([key, flag]) => [key, this.value(flag)]);
    return Object.fromEntries(entries) as ValuesOf<F>;
  }
}
