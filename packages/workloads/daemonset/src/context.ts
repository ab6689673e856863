import { adoptable, indexed, option, type DaemonSets, type ReconcileContext } from '@kcm/core';
import { Revisions } from '@kcm/revision-history';
import { DaemonNodes } from './eligibility.js';
import { byPlace, DaemonPods } from './pods.js';
import type { Progress } from './progress.js';

/** It is not among `related`, which would look up all of a set's pods for every reconcile. */
export const pods = adoptable(indexed(DaemonPods, byPlace));

export const related = { revisions: adoptable(Revisions) };
export const watches = { pods: pods.view, nodes: DaemonNodes };
export const options = {
  workers: option.integer(
    'concurrent-daemonset-syncs',
    2,
    'How many DaemonSets are reconciled at a time.',
    { min: 1 },
  ),
};

export type Context = ReconcileContext<{
  for: typeof DaemonSets;
  related: typeof related;
  watches: typeof watches;
  options: typeof options;
  state: Map<string, Progress>;
}>;
