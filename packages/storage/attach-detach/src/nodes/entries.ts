import {
  conditionOf,
  Nodes,
  own,
  type JsonPatchOperation,
  type JsonPath,
  type Model,
  type Reader,
} from '@kcm/core';
import type { Node } from '../views.js';
import {
  detachReason,
  isManaged,
  MANAGED_ANNOTATION,
  OUT_OF_SERVICE_TAINT,
  stateOf,
} from './node-state.js';

export type Entry = Model<'V1AttachedVolume'>;

/**
 * What a volume asks of a node's `volumesAttached`. A release removes the entry only if the node,
 * as it is when the write lands, allows the detach. Check and removal are thus one step,
 * and no crash can leave a mounted volume unlisted on a healthy node.
 */
export type Request = 'list' | 'unlist' | 'release' | 'release-overdue';

/** The node's entries with the requests met. Entries that nobody asked about stay as they are. */
export function withRequests(node: Node, requests: ReadonlyMap<string, Request>): Entry[] {
  const entries = node.status?.volumesAttached ?? [];
  if (!isManaged(node)) return [...entries];
  const listed = new Set(entries.map(({ name }) => name));
  const stays = ({ name }: Entry): boolean => {
    const request = requests.get(name) ?? 'list';
    if (request === 'list' || request === 'unlist') return request === 'list';
    return !detachReason(stateOf(node, name), request === 'release-overdue');
  };
  const added = [...requests]
    .filter(([name, request]) => request === 'list' && !listed.has(name))
    .map(([name]) => ({ name, devicePath: '' }));
  return [...entries.filter(stays), ...added];
}

/** Unfiltered, since a JSON patch finds an item only by its position. */
const NodeHealth = Nodes.select('spec.taints.key', 'status.conditions.type');

/** What must still be true of a node for these entries to change. */
export async function testsFor(
  node: Node,
  changed: ReadonlySet<string>,
  reader: Pick<Reader, 'get'>,
): Promise<JsonPatchOperation[]> {
  const { volumesAttached = [], volumesInUse = [] } = node.status ?? {};
  const test = (path: JsonPath, value: unknown) => ({ op: 'test', path, value }) as const;
  const list = (items: readonly unknown[]): unknown => (items.length > 0 ? items : undefined);
  const managed = own(node.metadata.annotations, MANAGED_ANNOTATION);
  const tests = [
    test(['metadata', 'annotations', MANAGED_ANNOTATION], managed),
    test('/status/volumesAttached', list(volumesAttached)),
  ];
  const removed = [...changed].map((name) => stateOf(node, name)).filter((one) => one.isListed);
  if (removed.some(({ isInUse }) => !isInUse))
    tests.push(test('/status/volumesInUse', list(volumesInUse)));
  const forced = removed.find(({ isInUse, health }) => isInUse && health !== 'healthy');
  if (!forced) return tests;

  const { spec, status } = (await reader.get(NodeHealth, node.metadata)) ?? {};
  if (forced.health === 'out-of-service') {
    const at = spec?.taints?.findIndex(({ key }) => key === OUT_OF_SERVICE_TAINT) ?? 0;
    return [...tests, test(`/spec/taints/${Math.max(at, 0)}/key`, OUT_OF_SERVICE_TAINT)];
  }
  const at = status?.conditions?.findIndex(({ type }) => type === 'Ready') ?? -1;
  if (at < 0) return [...tests, test('/metadata/resourceVersion', node.metadata.resourceVersion)];
  return [
    ...tests,
    test(`/status/conditions/${at}/type`, 'Ready'),
    test(`/status/conditions/${at}/status`, conditionOf(node, 'Ready')?.status),
  ];
}

/** The names that are in one list and not in the other. */
export function differences(a: readonly string[] = [], b: readonly string[] = []): string[] {
  if (a === b) return [];
  const [inA, inB] = [new Set(a), new Set(b)];
  return [...a.filter((name) => !inB.has(name)), ...b.filter((name) => !inA.has(name))];
}
