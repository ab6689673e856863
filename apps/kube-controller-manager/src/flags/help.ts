import type { Controller } from '@kcm/core';
import type { Flag } from './command-line.js';
import { declaredGates } from './feature-gates.js';
import { flagGroups, type FlagGroup } from './flag-groups.js';

const WIDTH = 100;
const INDENT = ' '.repeat(6);

const INTRODUCTION = `Runs Kubernetes controllers, with the flags of Go's kube-controller-manager.

Usage:
  kube-controller-manager [flags]
  kube-controller-manager --dry-run [--once] [flags]
  kube-controller-manager explain KIND/NAME [-n NAMESPACE]    (see explain --help)`;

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
    return entry(`${usageOf(flag)}${fallback && ` (default ${fallback})`}`, flag.help);
  });
  return section(`${title} flags`, entries);
}

export function programHelp(controllers: readonly Controller[]): string {
  const names = controllers.map(({ name, aliases, isOffByDefault }) =>
    entry(
      aliases.length > 0 ? `${name} (${aliases.join(', ')})` : name,
      isOffByDefault ? 'Runs only when named.' : '',
    ),
  );
  const gates = declaredGates(controllers).map((gate) =>
    entry(`${gate.flag} (default ${String(gate.default)})`, gate.help),
  );
  return [
    INTRODUCTION,
    ...flagGroups(controllers).map(groupHelp),
    section('Controllers, and their old names', names),
    section('Feature gates', gates),
    "Go's other flags are accepted and listed in the log, or refused with the reason.\n",
  ].join('\n\n');
}

function section(title: string, entries: readonly string[]): string {
  return [`${title}:`, ...entries].join('\n');
}

function entry(heading: string, text = ''): string {
  const lines =
    text.match(new RegExp(`\\S.{0,${WIDTH - INDENT.length - 1}}(?= |$)|\\S+`, 'g')) ?? [];
  return [`  ${heading}`, ...lines.map((line) => INDENT + line)].join('\n');
}
