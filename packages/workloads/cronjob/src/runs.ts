import { controllerReference, CronJobs, type CronJob, type Draft, type Job } from '@kcm/core';
import { formatIn, type Zone } from './zones.js';

const SCHEDULED_AT = 'batch.kubernetes.io/cronjob-scheduled-timestamp';
/** What `kubectl create job --from` sets to `manual`. */
const INSTANTIATE = 'cronjob.kubernetes.io/instantiate';
const MINUTE_MS = 60_000;

/** The name is the time, so that no manager can make a second Job for it. */
export function jobNameFor({ metadata }: CronJob, time: number): string {
  return `${metadata.name}-${Math.floor(time / MINUTE_MS)}`;
}

export function jobFor(cronJob: CronJob, time: number, zone: Zone): Draft<Job> {
  const { metadata, spec } = cronJob.spec?.jobTemplate ?? {};
  return {
    metadata: {
      namespace: cronJob.metadata.namespace,
      name: jobNameFor(cronJob, time),
      labels: metadata?.labels,
      annotations: { ...metadata?.annotations, [SCHEDULED_AT]: formatIn(zone, time) },
      ownerReferences: [controllerReference(CronJobs, cronJob)],
    },
    spec,
  };
}

/** The time that one of a CronJob's Jobs was scheduled for, unless someone made it by hand. */
export function scheduledTimeOf(
  { metadata: { name, annotations } }: Job,
  cronJob: CronJob,
): number | undefined {
  const stated = annotations?.[SCHEDULED_AT];
  if (!stated && annotations?.[INSTANTIATE] === 'manual') return undefined;
  const time = stated
    ? Date.parse(stated)
    : Number(name.slice(cronJob.metadata.name.length + 1)) * MINUTE_MS;
  // `report-2` is more likely a person's second try than a run in 1970.
  const isPlausible = stated !== undefined || time > Date.UTC(2016, 0);
  return isPlausible && name === jobNameFor(cronJob, time) ? time : undefined;
}
