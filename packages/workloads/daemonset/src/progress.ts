import {
  controllerIn,
  controllerOf,
  DaemonSets,
  isTerminating,
  keyOf,
  matchesSelector,
  type DaemonSet,
  type Queue,
} from '@kcm/core';
import { NodeBackOff } from './back-off.js';
import { pods, type Context } from './context.js';
import { eligibilityFor } from './eligibility.js';
import { NodePlans } from './node-plans.js';
import { nodeOf, type DaemonPod } from './pods.js';

/** What is kept of one DaemonSet between reconciles. It can all be rebuilt from the caches, bar the back-off. */
export class Progress {
  /** The generation and revisions that `plans` are for. */
  basis?: { readonly generation?: number; readonly hashes: readonly string[] };
  plans = new NodePlans();
  backOff = new NodeBackOff();
  /** The nodes whose plans are out of date. */
  changedNodes = new Set<string>();
  /** The names of the pods that may have to be adopted or released. */
  readonly unclaimedPods = new Set<string>();

  notePod(set: DaemonSet, pod: DaemonPod): void {
    const node = nodeOf(pod);
    if (node !== undefined) this.changedNodes.add(node);
    if (isUnclaimed(set, pod)) this.unclaimedPods.add(pod.metadata.name);
  }
}

/** Whether a pod is an orphan that the set selects, or is the set's and no longer selected. */
export function isUnclaimed(set: DaemonSet, pod: DaemonPod): boolean {
  const owner = controllerOf(pod);
  const isSelected = matchesSelector(set.spec?.selector, pod.metadata.labels);
  return owner ? owner.uid === set.metadata.uid && !isSelected : isSelected && !isTerminating(pod);
}

/** Notes for each DaemonSet, by its uid, which nodes have changed. A trigger would say only that something had. */
export function followChanges(caches: Context['caches'], queue: Queue): Map<string, Progress> {
  const all = new Map<string, Progress>();
  const wake = (set: DaemonSet, note: (progress: Progress) => void): void => {
    const progress = all.get(set.metadata.uid);
    if (progress) note(progress);
    queue.add(keyOf(set.metadata));
  };

  caches.primary.onChange((current, previous) => {
    if (previous && !current) all.delete(previous.metadata.uid);
  });
  caches.nodes.onChange((current, previous) => {
    const name = (current ?? previous)?.metadata.name ?? '';
    for (const set of caches.primary.list()) {
      const eligibilityOf = eligibilityFor(set.spec?.template.spec);
      if (eligibilityOf(current) !== eligibilityOf(previous))
        wake(set, ({ changedNodes }) => changedNodes.add(name));
    }
  });
  caches.pods.onChange(
    (...versions) => {
      for (const pod of versions) {
        if (!pod) continue;
        const sets = controllerOf(pod)
          ? [controllerIn(caches.primary, pod)]
          : pods.parentsOf(pod, caches.primary, DaemonSets).map((at) => caches.primary.get(at));
        for (const set of sets)
          if (set)
            wake(set, (progress) => {
              progress.notePod(set, pod);
            });
      }
    },
    { keepsNothing: true, onlyWith: caches.primary },
  );
  return all;
}
