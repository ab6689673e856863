import type { ObjectName, View } from '@kcm/core';

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
] as const;

const BUILT_IN_GROUPS = [
  ...['admissionregistration', 'apiextensions', 'apiregistration', 'certificates', 'coordination'],
  ...['discovery', 'events', 'flowcontrol.apiserver', 'internal.apiserver', 'networking', 'node'],
  ...['rbac.authorization', 'resource', 'scheduling', 'storage', 'storagemigration'],
].map((name) => `${name}.k8s.io`);

/** As kubectl takes it: `deployment/web`. */
export function labelOf({ kind }: Pick<View, 'kind'>, { name }: ObjectName): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** Some groups under k8s.io are custom too, such as those of Gateways and VolumeSnapshots. */
export function isCustom({ group }: View): boolean {
  return group.includes('.') && !BUILT_IN_GROUPS.includes(group);
}

/** The arguments that point kubectl at an object. A custom kind needs its group to be unambiguous. */
export function argumentsFor(resource: View, at: ObjectName): string[] {
  const object = isCustom(resource) ? `${resource.id}/${at.name}` : labelOf(resource, at);
  return [object, ...(at.namespace ? ['-n', at.namespace] : [])];
}

/** A message from the cluster as a sentence. A first word that may be a name keeps its case. */
export function sentence(message: string): string {
  const text = message.trim().replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** A sentence of ours, with the cluster's message after it if there is one. */
export function quoting(lead: string, message?: string): string {
  return sentence(message?.trim() ? `${lead}: ${message}` : lead);
}

/** In one unit, as kubectl shows an age: `45s`, `12m`, `3h`. */
export function roughly(durationMs: number): string {
  const [unit, sizeMs] = UNITS.find(([, size]) => durationMs >= 2 * size) ?? ['s', 1000];
  return `${Math.max(0, Math.floor(durationMs / sizeMs))}${unit}`;
}
