import {
  Jobs,
  keyOf,
  option,
  owned,
  referenced,
  type CronJob,
  type CronJobs,
  type Metrics,
  type ReconcileContext,
} from '@kcm/core';
import { ScheduleEdits } from './edits.js';
import { UnansweredCreates } from './unanswered-creates.js';
import type { Zones } from './zones.js';

export const related = {
  jobs: owned(Jobs),
  /** One of these may have lost its owner reference. */
  listed: referenced(Jobs, ({ metadata: { namespace }, status }: CronJob) =>
    (status?.active ?? []).map(({ name = '' }) => keyOf({ namespace, name })),
  ),
};

export const options = {
  workers: option.integer(
    'concurrent-cron-job-syncs',
    5,
    'How many CronJobs are reconciled at a time.',
    { min: 1 },
  ),
};

export interface State {
  readonly zones: Zones;
  readonly skew: ReturnType<Metrics['histogram']>;
}

export class Memory {
  readonly edits = new ScheduleEdits();
  readonly unansweredCreates = new UnansweredCreates();
  /** The last run, until the status has it: its Job may be deleted first. */
  unstoredRunAt?: number;
  /** The news of the last reconcile, so that what lasts makes one event and not one for each reconcile. */
  told = new Set<string>();
}

export type Context = ReconcileContext<{
  for: typeof CronJobs;
  related: typeof related;
  options: typeof options;
  state: State;
  memory: Memory;
}>;
