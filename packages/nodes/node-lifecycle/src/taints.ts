import { conditionOf } from '@kcm/core';
import { isHealthTaint, NOT_READY, UNREACHABLE } from '@kcm/eviction';
import { readinessOf, type MonitoredNode } from './views.js';

const UNSCHEDULABLE = 'node.kubernetes.io/unschedulable';
const BY_READINESS = new Map<string | undefined, string>([
  ['False', NOT_READY],
  ['Unknown', UNREACHABLE],
]);
/** The taint for each condition that is bad news when true. */
const BY_CONDITION = new Map([
  ['MemoryPressure', 'node.kubernetes.io/memory-pressure'],
  ['DiskPressure', 'node.kubernetes.io/disk-pressure'],
  ['PIDPressure', 'node.kubernetes.io/pid-pressure'],
  ['NetworkUnavailable', 'node.kubernetes.io/network-unavailable'],
]);
const NO_SCHEDULE_KEYS = new Set([NOT_READY, UNREACHABLE, UNSCHEDULABLE, ...BY_CONDITION.values()]);

export interface Taint {
  readonly key: string;
  readonly effect: string;
}

export interface TaintChanges {
  readonly add: readonly Taint[];
  readonly remove: readonly Taint[];
}

/**
 * What becomes of an unready node's NoExecute taint. To `keep` it includes exchanging not-ready for
 * unreachable, which needs no new turn. A ready node always loses it.
 */
export type NoExecute = 'add' | 'keep' | 'remove';

const isEvicting = (taint: Taint): boolean => taint.effect === 'NoExecute' && isHealthTaint(taint);

/** Whether a node is unready, and its pods have not yet been told to leave. */
export function lacksNoExecute(node: MonitoredNode): boolean {
  return BY_READINESS.has(readinessOf(node)) && !node.spec?.taints?.some(isEvicting);
}

/** What brings the taints that are ours in line with a node's conditions and cordon. */
export function taintChanges(node: MonitoredNode, noExecute: NoExecute): TaintChanges {
  const taints = node.spec?.taints ?? [];
  const wanted = [...noScheduleTaints(node), ...noExecuteTaints(node, noExecute)];
  const ours = taints.filter(
    (taint) =>
      isEvicting(taint) || (taint.effect === 'NoSchedule' && NO_SCHEDULE_KEYS.has(taint.key)),
  );
  return { add: without(wanted, ours), remove: without(ours, wanted) };
}

function noScheduleTaints(node: MonitoredNode): Taint[] {
  const keys = [
    BY_READINESS.get(readinessOf(node)),
    ...[...BY_CONDITION].map(([type, key]) => conditionOf(node, type)?.status === 'True' && key),
    node.spec?.unschedulable && UNSCHEDULABLE,
  ];
  return keys.flatMap((key) => (key ? [{ key, effect: 'NoSchedule' }] : []));
}

function noExecuteTaints(node: MonitoredNode, noExecute: NoExecute): Taint[] {
  const readiness = readinessOf(node);
  if (readiness === 'True' || noExecute === 'remove') return [];
  const present = node.spec?.taints?.filter(isEvicting) ?? [];
  const key = BY_READINESS.get(readiness);
  if (!key) return present;
  return present.length > 0 || noExecute === 'add' ? [{ key, effect: 'NoExecute' }] : [];
}

function without(taints: readonly Taint[], others: readonly Taint[]): Taint[] {
  return taints.filter((a) => !others.some((b) => a.key === b.key && a.effect === b.effect));
}
