import type { Controller } from '@kcm/core';
import {
  cloudControllers,
  declaredGates,
  defaultOf,
  explainFlags,
  fixedGates,
  flagGroups,
  ignoredFlags,
  missingControllers,
  refusedFlags,
  usageOf,
  type Flag,
} from '@kcm/kube-controller-manager/reference';
import { code, table } from './markdown.js';

const INTRODUCTION = `# Flags

<!-- \`npm run generate\` writes this page from the flags' declarations. -->

Flags are spelled and read as Go's are. A value follows \`=\` or a space, but a switch takes one only after \`=\`
(\`--leader-elect=false\`). A duration looks like \`1m30s\`. When a flag is repeated the last use wins, except that lists add up.
Every flag of Go 1.34 is honoured, [accepted without effect](#accepted-without-effect) or [refused](#refused).`;

/** docs/flags.md. */
export function flagReference(controllers: readonly Controller[]): string {
  return [
    INTRODUCTION,
    ...flagGroups(controllers).flatMap(({ title, flags }) => [`## ${title}`, flagTable(flags)]),
    '## The explain subcommand',
    flagTable(Object.values(explainFlags)),
    ...controllerNames(controllers),
    ...gates(controllers),
    ...goFlags(controllers),
  ].join('\n\n');
}

function controllerNames(controllers: readonly Controller[]): string[] {
  const missing = missingControllers(controllers);
  const lacking = [
    'Go also has the following. Naming one is an error, unless the list has `*` or the name has a `-` before it.',
    namesOf(missing),
  ];
  return [
    '## Controller names',
    table(
      ['Controller', 'Old name', 'Account in kube-system', 'In `*`'],
      controllers.map((one) => [
        code(one.name),
        one.aliases.map(code).join(', '),
        one.usesManagerCredentials ? "The manager's own user" : code(one.serviceAccount),
        one.isOffByDefault ? 'No' : one.isEnabled ? 'Yes' : 'With its flag or gate',
      ]),
    ),
    'Beside Go, [`*` means fewer](operating.md#what--means).',
    `As in Go, these names are accepted and do nothing: ${namesOf(cloudControllers)}.`,
    ...(missing.length > 0 ? lacking : []),
  ];
}

function namesOf(controllers: readonly { name: string }[]): string {
  return controllers
    .map(({ name }) => code(name))
    .sort()
    .join(', ');
}

function gates(controllers: readonly Controller[]): string[] {
  const fixed = fixedGates(controllers).map(([name, value]) => code(`${name}=${String(value)}`));
  return [
    '## Feature gates',
    table(
      ['Gate', 'Default', 'Meaning'],
      declaredGates(controllers).map((gate) => [
        code(gate.flag),
        code(String(gate.default)),
        prose(gate.help),
      ]),
    ),
    `\`AllAlpha\` and \`AllBeta\` work. These are fixed, and the other value is refused: ${fixed.join(', ')}.`,
    'Any other gate is accepted and listed in the log, unless it looks like a misspelling of one above. Some of those only add a field to the API, such as `InPlacePodVerticalScaling` and `PodObservedGenerationTracking`. The controllers use such a field wherever the apiserver keeps it, so set the gate there.',
  ];
}

function goFlags(controllers: readonly Controller[]): string[] {
  const named = ({ flag }: Flag): string => code(`--${flag}`);
  return [
    '## Accepted without effect',
    'The log lists those that were given, once, along with the flags of controllers that `--controllers` leaves out.',
    ...ignoredFlags(controllers).map(
      ({ reason, isSecurity, flags }) =>
        `- ${isSecurity ? 'With a warning, because' : 'Because'} ${reason}: ${flags.map(named).sort().join(', ')}.`,
    ),
    '## Refused',
    'A value that asks for nothing, such as `false`, is accepted.',
    table(
      ['Flag', 'Why'],
      refusedFlags(controllers).map((flag) => [named(flag), prose(flag.reason)]),
    ),
  ];
}

function flagTable(flags: readonly Flag[]): string {
  const rows = flags.map((flag) => [code(usageOf(flag)), code(defaultOf(flag)), prose(flag.help)]);
  return table(['Flag', 'Default', 'Meaning'], rows);
}

function prose(text: string): string {
  return text.replace(/[*|<_]/g, '\\$&').replace(/--[a-z][\w-]*/g, code);
}
