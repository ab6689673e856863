import {
  adoptable,
  byController,
  indexed,
  option,
  type Jobs,
  type ReconcileContext,
} from '@kcm/core';
import type { JobMetrics } from './metrics.js';
import { trackedByJobKey } from './pods/abandoned.js';
import { FailureStreak } from './pods/back-off.js';
import { FailureReports } from './pods/failure-reports.js';
import type { RelabelledPods } from './pods/relabelled.js';
import { JobPods, openByJob, unfinishedByJob } from './pods/views.js';

const claimable = adoptable(
  indexed(JobPods, byController, openByJob, unfinishedByJob, trackedByJobKey),
);

/** Any of a Job's pods wakes it, but only orphans come with it: its own are too many, and have indexes. */
const pods: typeof claimable = {
  ...claimable,
  of: (job, cache) => claimable.of({ ...job, metadata: { ...job.metadata, uid: '' } }, cache),
};

export const related = { pods };

export const options = {
  workers: option.integer('concurrent-job-syncs', 5, 'How many Jobs are reconciled at a time.', {
    min: 1,
  }),
  managedBy: option.gate(
    'JobManagedBy',
    true,
    'Leave a Job to the controller that its spec.managedBy names.',
  ),
};

export interface State {
  readonly metrics: JobMetrics;
  readonly relabelled: RelabelledPods;
}

export class Memory {
  readonly streak = new FailureStreak();
  readonly reports = new FailureReports();
  hasReadHistory = false;
  /** When it began to gather changes, on the monotonic clock, and for which spec. */
  lastRound?: { readonly at: number; readonly generation?: number };
}

export type Context = ReconcileContext<{
  for: typeof Jobs;
  related: typeof related;
  options: typeof options;
  state: State;
  memory: Memory;
}>;
