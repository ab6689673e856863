import type { Flag } from './command-line.js';

const WIDTH = 100;
const INDENT = ' '.repeat(6);

export interface FlagGroup {
  readonly title: string;
  readonly flags: readonly Flag[];
}

/** Such as `-v, --v integer`. */
export function usageOf({ flag, short, kind }: Flag): string {
  return `${short ? `-${short}, ` : ''}--${flag}${kind === 'boolean' ? '' : ` ${kind}`}`;
}

export function defaultOf(flag: Flag): string {
  return flag.default === false ? '' : flag.format(flag.default);
}

export function groupHelp({ title, flags }: FlagGroup): string {
  const entries = flags.map((flag) => {
    const fallback = defaultOf(flag);
    return helpEntry(`${usageOf(flag)}${fallback && ` (default ${fallback})`}`, flag.help);
  });
  return helpSection(`${title} flags`, entries);
}

export function helpSection(title: string, entries: readonly string[]): string {
  return [`${title}:`, ...entries].join('\n');
}

export function helpEntry(heading: string, text = ''): string {
  const lines =
    text.match(new RegExp(`\\S.{0,${WIDTH - INDENT.length - 1}}(?= |$)|\\S+`, 'g')) ?? [];
  return [`  ${heading}`, ...lines.map((line) => INDENT + line)].join('\n');
}
