import type { Controller } from '@kcm/core';
import { groupHelp, helpEntry, helpSection } from '@kcm/core/program';
import { declaredGates } from './feature-gates.js';
import { flagGroups } from './flag-groups.js';

const INTRODUCTION = `Runs Kubernetes controllers, with the flags of Go's kube-controller-manager.

Usage:
  kube-controller-manager [flags]
  kube-controller-manager --dry-run [--once] [flags]
  kube-controller-manager why [KIND/NAME] [-n NAMESPACE]      (see why --help)
  kube-controller-manager explain KIND/NAME [-n NAMESPACE]    (see explain --help)`;

export function programHelp(controllers: readonly Controller[]): string {
  const names = controllers.map(({ name, aliases, isOffByDefault }) =>
    helpEntry(
      aliases.length > 0 ? `${name} (${aliases.join(', ')})` : name,
      isOffByDefault ? 'Runs only when named.' : '',
    ),
  );
  const gates = declaredGates(controllers).map((gate) =>
    helpEntry(`${gate.flag} (default ${String(gate.default)})`, gate.help),
  );
  return [
    INTRODUCTION,
    ...flagGroups(controllers).map(groupHelp),
    helpSection('Controllers, and their old names', names),
    helpSection('Feature gates', gates),
    "Go's other flags are accepted and listed in the log, or refused with the reason.\n",
  ].join('\n\n');
}
