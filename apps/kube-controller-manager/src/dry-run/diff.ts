import { deepEqual, isRecord, keyOf, own, printable, type PlannedWrite } from '@kcm/core';
import { structuredPatch } from 'diff';
import { stringify } from 'yaml';

const CONTEXT_LINES = 3;
const MOST_LINES = 200;
const INDENT = /^ *(?:- )*/;

/** Fields that may hold secrets. In a pod, what is printed here is the log. */
const PRIVATE = [
  'spec.template',
  'spec.jobTemplate',
  'template',
  'spec.containers',
  'spec.initContainers',
  'spec.volumes',
  'data',
  'stringData',
  'binaryData',
  'metadata.annotations.kubectl.kubernetes.io/last-applied-configuration',
];
/** A pod's come from its template. */
const PRIVATE_IN_A_POD = [...PRIVATE, 'spec', 'metadata.annotations'];
/** Some programs copy a Secret's values into its annotations. */
const PRIVATE_IN_A_SECRET = [...PRIVATE, 'metadata.annotations'];
const PRIVATE_BY_KIND = { pods: PRIVATE_IN_A_POD, secrets: PRIVATE_IN_A_SECRET };
const NOISE = ['apiVersion', 'kind', 'metadata.resourceVersion', 'metadata.managedFields'];

interface Operation {
  readonly op: string;
  readonly path: string;
  readonly value?: unknown;
}

/** Such as `replicaset-controller would update replicasets.apps/status default/web`. */
export function headingOf(write: PlannedWrite): string {
  const { controller, verb, resource, subresource, namespace, name, body } = write;
  const what = subresource ? `${resource.id}/${subresource}` : resource.id;
  const metadata = 'metadata' in body && isRecord(body.metadata) ? body.metadata : {};
  const ending = verb === 'create' && !subresource && !metadata.name ? '* (one or more)' : '';
  const which = name === undefined ? `in ${namespace ?? ''}` : keyOf({ namespace, name }) + ending;
  const action =
    verb === 'deletecollection' ? 'delete all' : write.patchType === 'apply' ? 'apply' : verb;
  return printable(`${controller} would ${action} ${what} ${which}`);
}

/** What a write would change, as lines of YAML marked `+`, `-` or with a space. */
export function diffOf(write: PlannedWrite): string[] {
  const [before, after] = sides(write);
  const hidden = own(PRIVATE_BY_KIND, write.resource.id) ?? PRIVATE;
  const old = yamlOf(fitToShow(before, before, hidden));
  const { hunks } = structuredPatch('', '', old, yamlOf(fitToShow(after, before, hidden)), '', '', {
    context: CONTEXT_LINES,
  });
  const oldLines = old.split('\n');
  const lines = hunks.flatMap(({ oldStart, lines: changed }) => {
    const first = changed.findIndex((line) => !line.startsWith(' '));
    const above = oldLines.slice(0, Math.max(0, oldStart - 1) + first);
    const marked = changed.map((line) => `${line.charAt(0)} ${line.slice(1)}`);
    if (oldStart <= 1) return marked;
    return [`@ ${pathTo(changed[first]?.slice(1) ?? '', above) || '(top)'}`, ...marked];
  });
  const rest = lines.length > MOST_LINES ? [`… and ${lines.length - MOST_LINES} more lines`] : [];
  return [...lines.slice(0, MOST_LINES), ...rest].map(printable);
}

function sides({ verb, before, body, subresource, patchType }: PlannedWrite): [unknown, unknown] {
  if (patchType === 'json') {
    const changes = changesIn(body as readonly Operation[]);
    return [touchedBy(changes, before), changes];
  }
  if (verb === 'patch') {
    // Only the server knows how a strategic patch merges lists, so that is shown as it is.
    return [patchType === 'strategic' ? undefined : touchedBy(body, before), body];
  }
  if (verb !== 'update') return [undefined, body];
  if (subresource === 'scale')
    return [undefined, { spec: own(body as Record<string, unknown>, 'spec') }];
  return [before, body];
}

/** A JSON patch in the form of a merge patch, so that private fields are found in it. Its tests change nothing. */
function changesIn(operations: readonly Operation[]): unknown {
  const set = (target: unknown, [key, ...rest]: readonly string[], value: unknown): unknown => {
    if (key === undefined) return value;
    const record = typeof target === 'object' ? { ...target } : {};
    return { ...record, [key]: set(own<unknown>(record, key), rest, value) };
  };
  let changes: unknown;
  for (const { op, path, value = null } of operations) {
    const keys = path
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    if (op !== 'test') changes = set(changes, keys, value);
  }
  return changes;
}

/** The part of an object that a merge patch replaces. */
function touchedBy(patch: unknown, object: unknown): unknown {
  if (!isRecord(patch) || typeof object !== 'object' || object === null) return object;
  return Object.fromEntries(
    Object.entries(patch).map(([key, part]) => [
      key,
      touchedBy(part, own(object as Record<string, unknown>, key)),
    ]),
  );
}

function fitToShow(value: unknown, before: unknown, hidden: readonly string[], path = ''): unknown {
  if (value === undefined || NOISE.includes(path)) return undefined;
  if (hidden.includes(path)) {
    return before === undefined || deepEqual(value, before)
      ? '(not shown)'
      : '(changed, not shown)';
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, part]) => [
    key,
    fitToShow(
      part,
      isRecord(before) ? own(before, key) : undefined,
      hidden,
      path ? `${path}.${key}` : key,
    ),
  ]);
  return Object.fromEntries(entries);
}

function yamlOf(value: unknown): string {
  const text = stringify(value ?? {}, {
    sortMapEntries: true,
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
  return text === '{}\n' ? '' : text;
}

/** The keys that enclose a line of YAML, such as `status.conditions`. */
function pathTo(line: string, above: readonly string[]): string {
  const depthOf = (text: string): number => INDENT.exec(text)?.[0].length ?? 0;
  const keys: string[] = [];
  let depth = depthOf(line);
  for (const outer of above.toReversed()) {
    if (depthOf(outer) >= depth) continue;
    depth = depthOf(outer);
    keys.unshift(outer.slice(depth).replace(/:.*/, ''));
  }
  return keys.join('.');
}
