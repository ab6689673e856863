import {
  controllerOf,
  CronJobs,
  deepEqual,
  endOfJob,
  inParallel,
  isAddressable,
  isOutcomeUnknown,
  isTerminating,
  Jobs,
  messageOf,
  hasReason,
  timestamp,
  updateStatusRebasing,
  type CronJob,
  type Job,
} from '@kcm/core';
import type { Context as Declared } from './declarations.js';
import { dueOf, type Due } from './due.js';
import { expiredJobs, historyOf, statusOf, type History } from './history.js';
import { News } from './news.js';
import { jobFor, jobNameFor } from './runs.js';
import { parseSchedule, type Schedule } from './schedule.js';
import { Timetable } from './timetable.js';
import { formatIn, type Zone } from './zones.js';

/** Timers miss a step of the wall clock and a machine's sleep, so the time is checked at least this often. */
const LONGEST_WAIT_MS = 300_000;
const NAME_TAKEN_RETRY_MS = 15_000;
/** A run waits of its own accord only if this much of its starting deadline is then left. */
const DEADLINE_MARGIN_MS = 15_000;
/** A Job that cannot be deleted must not keep the others, yet a general refusal must cost little. */
const MOST_REFUSED_DELETES = 5;

type Context = Declared & { readonly news: News };

export async function reconcile(cronJob: CronJob, declared: Declared): Promise<void> {
  const context = { ...declared, news: new News(cronJob, declared) };
  const jobs = await jobsOf(cronJob, context);
  const { memory, now } = context;
  const before = historyOf(cronJob, jobs, now, memory.unstoredRunAt);
  const history = await followSchedule(cronJob, before, context);
  memory.unstoredRunAt = history.lastScheduledAt;
  await store(cronJob, history, context);
  memory.unstoredRunAt = undefined;
  announce(cronJob, jobs, before, context);
  // Until its time was stored, a Job was the only proof that it had run.
  if (!isTerminating(cronJob))
    await deleteJobs(cronJob, expiredJobs(cronJob, context.related.jobs, history), context);
}

/** Its own Jobs and those that its status lists. One that the cache lacks is looked for live. */
async function jobsOf(
  { metadata: { namespace }, status }: CronJob,
  { api, related }: Context,
): Promise<Job[]> {
  const jobs = new Map(related.jobs.map((job) => [job.metadata.uid, job]));
  const listed = new Map(related.listed.map((job) => [job.metadata.uid, job]));
  await inParallel(status?.active ?? [], async ({ name, uid = '' }) => {
    const job =
      listed.get(uid) ??
      (name && isAddressable(name) ? await api.get(Jobs, { namespace, name }) : undefined);
    if (job?.metadata.uid === uid) jobs.set(uid, job);
  });
  return [...jobs.values()];
}

async function followSchedule(
  cronJob: CronJob,
  history: History,
  context: Context,
): Promise<History> {
  const { api, explain, memory, news, now, requeueAfter, state } = context;
  if (isTerminating(cronJob)) explain('It is being deleted, so it starts no Jobs.');
  const read = isTerminating(cronJob) ? undefined : readSchedule(cronJob, context);
  if (!read) {
    context.reportWait();
    return history;
  }
  const since = history.lastScheduledAt ?? Date.parse(cronJob.metadata.creationTimestamp ?? '');
  const timetable = new Timetable(read.schedule, read.zone, since);
  const editedAt = await memory.edits.passedOverUntil(
    { cronJob, timetable, since, now },
    state.zones,
    api,
  );
  if (editedAt)
    explain(`Its schedule was edited at ${timestamp(editedAt)}, and earlier times do not count.`);
  if (cronJob.spec?.suspend) {
    explain('It is suspended, so it starts no Jobs.');
    context.reportWait();
    return history;
  }
  const next = timetable.next(Math.max(now, since));
  if (next === undefined) {
    context.reportWait();
    news.tell(
      'warning',
      'InvalidSchedule',
      `invalid schedule: ${cronJob.spec?.schedule ?? ''} : it names no date that exists`,
    );
  } else {
    explain(`Its next time is ${formatIn(read.zone, next)}.`);
    requeueAfter(Math.min(next - now, LONGEST_WAIT_MS));
  }
  const due = dueOf(cronJob, timetable, editedAt ?? since, now);
  return due ? start(cronJob, due, history, context) : history;
}

function readSchedule(
  { spec }: CronJob,
  { news, state }: Context,
): { schedule: Schedule; zone: Zone } | undefined {
  const text = spec?.schedule ?? '';
  let schedule;
  try {
    schedule = parseSchedule(text);
  } catch (error) {
    news.tell(
      'warning',
      'UnparseableSchedule',
      `unparseable schedule: ${JSON.stringify(text)} : ${messageOf(error)}`,
    );
    return undefined;
  }
  if (schedule.zone) {
    news.tell(
      'warning',
      'UnsupportedSchedule',
      `CRON_TZ or TZ in the schedule ${JSON.stringify(text)} is not supported: use spec.timeZone`,
    );
  }
  const name = schedule.zone ?? spec?.timeZone;
  try {
    return { schedule, zone: state.zones.get(name) };
  } catch (error) {
    news.tell(
      'warning',
      'UnknownTimeZone',
      `invalid timeZone: ${JSON.stringify(name)}: ${messageOf(error)}`,
    );
    return undefined;
  }
}

/** Starts the run that is due, if the deadline and the concurrency policy allow. */
async function start(
  cronJob: CronJob,
  due: Due,
  history: History,
  context: Context,
): Promise<History> {
  const { caches, clock, explain, memory, news, requeueAfter } = context;
  const { time } = due;
  context.reportWait();
  if (due.leftMs < 0) {
    const when = new Date(time).toUTCString().replace('GMT', '+0000');
    news.tell('warning', 'MissSchedule', `Missed scheduled time to start a job: ${when}`);
    return history;
  }
  if (due.followsManyMissed) {
    news.tell(
      'warning',
      'TooManyMissedTimes',
      'too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew',
    );
  }
  const name = jobNameFor(cronJob, time);
  const namesake = caches.jobs.get({ namespace: cronJob.metadata.namespace, name });
  // `@every` can have several times in the minute that a name stands for.
  if (namesake && controllerOf(namesake)?.uid === cronJob.metadata.uid)
    return { ...history, lastScheduledAt: time };
  if (namesake) {
    news.tell(
      'warning',
      'FailedCreate',
      `Error creating job: ${name} exists, and belongs to something else`,
    );
    requeueAfter(NAME_TAKEN_RETRY_MS);
    return history;
  }
  const mayLandForMs = memory.unansweredCreates.mayLandForMs(clock.monotonic());
  if (mayLandForMs > 0 && mayLandForMs + DEADLINE_MARGIN_MS < due.leftMs) {
    explain(`The run of ${timestamp(time)} waits while an unanswered create could make a Job.`);
    requeueAfter(mayLandForMs);
    return history;
  }
  const policy = cronJob.spec?.concurrencyPolicy;
  const [running] = history.active;
  if (running && policy === 'Forbid') {
    explain(`The run of ${timestamp(time)} waits for the Job ${running.metadata.name} to end.`);
    context.reportWait(Jobs, () => history.active);
    news.tell(
      'normal',
      'JobAlreadyActive',
      'Not starting job because prior execution is running and concurrency policy is Forbid',
      time,
    );
    return history;
  }
  const replaced = policy === 'Replace' ? history.active : [];
  if (!(await deleteJobs(cronJob, replaced, context))) return history;
  const active = policy === 'Replace' ? [] : history.active;
  const job = await createJob(cronJob, time, context);
  return job
    ? { ...history, active: [...active, job], lastScheduledAt: time }
    : { ...history, active };
}

async function createJob(
  cronJob: CronJob,
  time: number,
  { api, clock, events, explain, memory, state }: Context,
): Promise<Job | undefined> {
  const name = jobNameFor(cronJob, time);
  memory.unansweredCreates.sending(name, clock.monotonic());
  try {
    // The schedule is read in the process's zone by default, but the annotation is then in UTC.
    const zone = state.zones.get(cronJob.spec?.timeZone ?? 'UTC');
    const job = await api.create(Jobs, jobFor(cronJob, time, zone));
    state.skew.observe(Math.max(0, clock.now() - time) / 1000);
    events.normal(CronJobs, cronJob, 'SuccessfulCreate', `Created job ${job.metadata.name}`);
    return job;
  } catch (error) {
    if (isOutcomeUnknown(error)) memory.unansweredCreates.outcomeUnknown(name, clock.monotonic());
    explain(`It cannot create its Job: ${messageOf(error)}`);
    if (hasReason(error, 'NamespaceTerminating')) return undefined;
    if (!hasReason(error, 'AlreadyExists'))
      events.warning(CronJobs, cronJob, 'FailedCreate', `Error creating job: ${messageOf(error)}`);
    api.failLater(error);
    return undefined;
  }
}

/** Deletes them in turn, and resolves to whether all have gone. */
async function deleteJobs(
  cronJob: CronJob,
  jobs: readonly Job[],
  { api, clock, events, explain, memory, requeueAfter }: Context,
): Promise<boolean> {
  let refusals = 0;
  let isOneKept = false;
  for (const job of jobs) {
    const { name } = job.metadata;
    const keepForMs = memory.unansweredCreates.keepForMs(name, clock.monotonic());
    if (keepForMs > 0) {
      explain(`It keeps the Job ${name} while an unanswered create could make it again.`);
      requeueAfter(keepForMs);
      isOneKept = true;
      continue;
    }
    try {
      const existed = await api.delete(Jobs, job, { propagationPolicy: 'Background' });
      if (existed) events.normal(CronJobs, cronJob, 'SuccessfulDelete', `Deleted job ${name}`);
    } catch (error) {
      const message = `Error deleting job ${name}: ${messageOf(error)}`;
      explain(message);
      events.warning(CronJobs, cronJob, 'FailedDelete', message);
      api.failLater(error);
      if (++refusals === MOST_REFUSED_DELETES) break;
    }
  }
  return refusals === 0 && !isOneKept;
}

/** What has run is so whatever else has changed, so only another writer of the status makes this give way. */
async function store(
  cronJob: CronJob,
  history: History,
  { api, memory: { edits } }: Context,
): Promise<void> {
  const status = statusOf(cronJob, history);
  if (!edits.isNewsTo(cronJob) && deepEqual(status, cronJob.status ?? {})) return;
  await updateStatusRebasing(api, CronJobs, cronJob, {
    apply({ metadata, ...base }) {
      const annotations = { ...metadata.annotations, ...edits.annotations };
      return { ...base, metadata: { ...metadata, annotations }, status };
    },
    holdsFor: (newer) => deepEqual(newer.status, cronJob.status),
  });
}

function announce(
  cronJob: CronJob,
  jobs: readonly Job[],
  { active }: History,
  { events, news }: Context,
): void {
  const byUid = new Map(jobs.map((job) => [job.metadata.uid, job]));
  for (const { uid = '', name = '' } of cronJob.status?.active ?? []) {
    const job = byUid.get(uid);
    const end = job && endOfJob(job);
    if (!job) events.normal(CronJobs, cronJob, 'MissingJob', `Active job went missing: ${name}`);
    if (end)
      events.normal(
        CronJobs,
        cronJob,
        'SawCompletedJob',
        `Saw completed job: ${name}, condition: ${end.type}`,
      );
  }
  const expected = new Set(active);
  for (const job of jobs) {
    if (expected.has(job) || endOfJob(job) || isTerminating(job)) continue;
    news.tell(
      'warning',
      'UnexpectedJob',
      `Saw a job that the controller did not create or forgot: ${job.metadata.name}`,
    );
  }
}
