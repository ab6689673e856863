import {
  ControllerRevisions,
  counted,
  deepEqual,
  isRecord,
  isTerminating,
  Pods,
  ReplicaSets,
  type KubeObject,
  type Opinion,
  type PlannedWrite,
} from '@kcm/core';
import type { Context } from './examiner.js';
import type { Diagnosis } from './finding.js';

/** Whether a manager writes these depends on its version and its feature gates. */
const OPTIONAL_COUNTS = ['terminating', 'terminatingReplicas', 'collisionCount'];

const CHECK_MANAGER = {
  advice: "See when the manager last renewed its Lease, or ask the cluster's provider",
  kubectl: ['describe', 'lease/kube-controller-manager', '-n', 'kube-system'],
};

/**
 * The writes that any manager would make, and that a workload is waiting for. The rest are tidying,
 * or differ between managers, as the wording of a condition or an annotation does.
 */
export function essentialWrites(opinion: Opinion): PlannedWrite[] {
  const early = new Set(earlyDeletes(opinion));
  return opinion.writes.filter((write) => {
    const { verb, resource, subresource, before, body } = write;
    // The status would count those pods as gone.
    if (subresource === 'status') return early.size === 0 && changesCounts(write);
    if (verb === 'create') return resource.id !== ControllerRevisions.id;
    if (verb === 'delete') return resource.id === Pods.id && !early.has(write);
    return (
      resource.id === ReplicaSets.id &&
      verb === 'update' &&
      !deepEqual(fieldsOf(before, 'spec').replicas, fieldsOf(body, 'spec').replicas)
    );
  });
}

/** The deletes of pods that the controller also waits for. Go may go on waiting for those, or be backing off. */
export function earlyDeletes({ writes, awaited }: Opinion): PlannedWrite[] {
  const names = new Set(awaited.map(({ at }) => at.name));
  return writes.filter(
    ({ verb, resource, name = '' }) =>
      verb === 'delete' && resource.id === Pods.id && names.has(name),
  );
}

/** For an object that is known to be waiting: every write but that of a status that says the same. */
export function anyWrites({ writes }: Opinion): PlannedWrite[] {
  return writes.filter((write) => write.subresource !== 'status' || changesCounts(write));
}

/**
 * What to say if a controller has something to do. A working manager does it within moments, so it is
 * blamed only when a second look finds the same work still due.
 * @param graceMs How long Go's controller may take after an object is made or deleted.
 */
export function dueWork(
  object: KubeObject,
  writes: readonly PlannedWrite[],
  { sinceMs, wasDueBefore }: Context,
  graceMs = 0,
): Diagnosis | undefined {
  if (writes.length === 0) return undefined;
  const work = describe(object, writes);
  const isFresh = [object, ...writes.flatMap(({ before }) => before ?? [])].some(
    (one) => graceMs > 0 && sinceMs(changedAt(one)) < graceMs,
  );
  if (isFresh || !wasDueBefore(work))
    return { state: 'waiting', says: [`Its controller is about to ${work}.`] };
  return {
    state: 'stuck',
    says: [
      `Its controller would ${work} at once, and nothing has.`,
      "The cluster's controller manager seems not to be working, or is far behind.",
    ],
    next: CHECK_MANAGER,
  };
}

function describe(object: KubeObject, writes: readonly PlannedWrite[]): string {
  const counts = new Map<string, { write: PlannedWrite; count: number }>();
  const others = writes.filter(({ before }) => before?.metadata.uid !== object.metadata.uid);
  for (const write of others) {
    const key = `${write.verb} ${write.resource.id}`;
    counts.set(key, { write, count: (counts.get(key)?.count ?? 0) + 1 });
  }
  const parts = [...counts.values()].map(({ write: { verb, resource }, count }) => {
    const { kind, plural } = resource;
    if (verb === 'deletecollection') return `delete its ${plural}`;
    const what = counted(count, resource.id === Pods.id ? 'pod' : kind);
    if (verb === 'update' && resource.id === ReplicaSets.id) return `scale ${what}`;
    return `${verb === 'patch' ? 'update' : verb} ${what}`;
  });
  if (parts.length > 0) return new Intl.ListFormat('en-GB').format(parts);
  if (isTerminating(object)) return 'let it go';
  return writes.every(({ subresource }) => subresource) ? 'update its status' : 'update it';
}

function changesCounts({ before, body }: PlannedWrite): boolean {
  const [old, next] = [fieldsOf(before, 'status'), fieldsOf(body, 'status')];
  const isCount = (key: string): boolean =>
    typeof (next[key] ?? old[key]) === 'number' && !OPTIONAL_COUNTS.includes(key);
  return (
    old.phase !== next.phase ||
    Object.keys({ ...old, ...next }).some(
      (key) => isCount(key) && (old[key] ?? 0) !== (next[key] ?? 0),
    )
  );
}

function changedAt(object: KubeObject): string | undefined {
  const { creationTimestamp } = fieldsOf(object, 'metadata');
  return object.metadata.deletionTimestamp ?? (creationTimestamp as string | undefined);
}

function fieldsOf(object: unknown, part: string): Record<string, unknown> {
  const fields = isRecord(object) ? object[part] : undefined;
  return isRecord(fields) ? fields : {};
}
