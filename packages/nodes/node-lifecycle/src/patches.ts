import { conditionOf, timestamp, type JsonPatchOperation } from '@kcm/core';
import type { TaintChanges } from './taints.js';
import type { MonitoredNode } from './views.js';

type JsonPatch = JsonPatchOperation[];

/** The conditions that only a kubelet can vouch for. */
const REPORTED = ['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure'];
const STOPPED = { reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' };
const NEVER = { reason: 'NodeStatusNeverUpdated', message: 'Kubelet never posted node status.' };

// Each patch tests the few fields that it was decided on. A cache that lags can then undo nobody's
// work, and a node that is always being written to still gets its turn.

const test = (path: string, value: unknown): JsonPatchOperation => ({ op: 'test', path, value });

/** Marks a node's conditions Unknown, unless its kubelet has reported since. */
export function unknownPatch(node: MonitoredNode, now: number): JsonPatch {
  const conditions = node.status?.conditions ?? [];
  const unknown = { status: 'Unknown', lastTransitionTime: timestamp(now) };
  const changes = conditions.flatMap(({ type, status }, index): JsonPatch => {
    if (!REPORTED.includes(type) || status === 'Unknown') return [];
    const at = `/status/conditions/${index}`;
    return [
      test(`${at}/type`, type),
      ...Object.entries({ ...unknown, ...STOPPED }).map(
        ([field, value]) => ({ op: 'add', path: `${at}/${field}`, value }) as const,
      ),
    ];
  });
  const lastHeartbeatTime = node.metadata.creationTimestamp;
  const missing = REPORTED.filter((type) => !conditionOf(node, type)).map((type) => ({
    type,
    ...unknown,
    ...NEVER,
    lastHeartbeatTime,
  }));
  return [
    ...readyIsUnchanged(node, 'status', 'lastHeartbeatTime'),
    ...changes,
    ...append('/status/conditions', conditions.length, missing),
  ];
}

/** Adds and removes taints, unless the node's readiness has changed since. */
export function taintPatch(node: MonitoredNode, changes: TaintChanges, now: number): JsonPatch {
  const taints = node.spec?.taints ?? [];
  // From the back, so that a removal does not move the next.
  const removals = [...taints.entries()].reverse().flatMap(([index, taint]): JsonPatch => {
    if (!changes.remove.includes(taint)) return [];
    const path = `/spec/taints/${index}`;
    return [
      test(`${path}/key`, taint.key),
      test(`${path}/effect`, taint.effect),
      { op: 'remove', path },
    ];
  });
  const added = changes.add.map((taint) => ({ ...taint, timeAdded: timestamp(now) }));
  return [
    ...readyIsUnchanged(node, 'status'),
    ...removals,
    ...append('/spec/taints', taints.length, added),
  ];
}

function readyIsUnchanged(
  node: MonitoredNode,
  ...fields: ('status' | 'lastHeartbeatTime')[]
): JsonPatch {
  const conditions = node.status?.conditions ?? [];
  const index = conditions.findIndex(({ type }) => type === 'Ready');
  // No test can say that a list lacks an item, so a node that has never reported must be wholly unchanged.
  if (index < 0) return [test('/metadata/resourceVersion', node.metadata.resourceVersion)];
  return (['type', ...fields] as const).map((field) =>
    test(`/status/conditions/${index}/${field}`, conditions[index]?.[field]),
  );
}

/** An empty list is absent, and must be made. */
function append(path: string, length: number, items: readonly object[]): JsonPatch {
  if (items.length === 0) return [];
  if (length === 0) return [test(path, undefined), { op: 'add', path, value: items }];
  return items.map((value) => ({ op: 'add', path: `${path}/-`, value }));
}

/** The deprecated os and arch labels that are missing, or that differ from the stable ones. */
export function betaLabels({ metadata: { labels = {} } }: MonitoredNode): Record<string, string> {
  return Object.fromEntries(
    ['kubernetes.io/os', 'kubernetes.io/arch'].flatMap((key) => {
      const value = labels[key];
      return value === undefined || value === labels[`beta.${key}`] ? [] : [[`beta.${key}`, value]];
    }),
  );
}
