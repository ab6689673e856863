import { recordedIn, runOf } from './judges/jobs.js';
import { isLowering } from './judges/limits.js';
import { holding, is, isDeletion, ownerKindOf, type Change, type Kind } from './world.js';

/** Whether this write is the one that makes it so. */
function becomes<K extends Kind>(kind: K, holds: (object: Change<K>['object']) => unknown) {
  return (change: Change) =>
    is(kind, change) &&
    !!change.after &&
    !!holds(change.after) &&
    !(change.before && holds(change.before));
}

const MILESTONES = {
  'StatefulSet pods made': becomes('Pod', (pod) => ownerKindOf(pod) === 'StatefulSet'),
  'daemon pods made': becomes('Pod', (pod) => ownerKindOf(pod) === 'DaemonSet'),
  'claims deleted': (change: Change) => is('PersistentVolumeClaim', change) && isDeletion(change),
  'Job tallies': becomes('Job', (job) => recordedIn(job).length),
  'scheduled Jobs': becomes('Job', runOf),
  'taint evictions': becomes(
    'Pod',
    (pod) => holding(pod, 'DisruptionTarget')?.reason === 'DeletionByTaintManager',
  ),
  'budgets opened': becomes('PodDisruptionBudget', ({ status }) => status?.disruptionsAllowed),
  'quotas lowered': (change: Change) => is('ResourceQuota', change) && isLowering(change),
  'ranges given': becomes('Node', ({ spec }) => spec?.podCIDR),
  'claims bound': becomes('PersistentVolumeClaim', ({ spec }) => spec?.volumeName),
  'volumes released': becomes('PersistentVolume', ({ status }) => status?.phase === 'Released'),
};

/** Counts the writes that the promises are about, since a run without them would keep those for nothing. */
export class Milestones {
  readonly counts = Object.fromEntries(Object.keys(MILESTONES).map((name) => [name, 0]));

  count(change: Change): void {
    for (const [name, isReached] of Object.entries(MILESTONES)) {
      if (isReached(change)) this.counts[name]!++;
    }
  }

  toString(): string {
    return Object.entries(this.counts)
      .map(([name, count]) => `${count} ${name}`)
      .join(', ');
  }
}
