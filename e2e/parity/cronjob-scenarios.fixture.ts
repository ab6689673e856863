import { expect } from '@jest/globals';
import { CronJobs, endOfJob, Jobs, timestamp } from '@kcm/core';
import { consistently } from '@kcm/envtest';
import fc from 'fast-check';
import { batch, daily, HOUR_MS, template } from './jobs.fixture.js';

const DAY_MS = 24 * HOUR_MS;
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();
const briefly = (check) => consistently(check, { forMs: 1500 });

/** A field's text, together with what it means. */
function field(min, max, names = []) {
  const value = fc.integer({ min, max });
  const step = fc.integer({ min: 1, max: 7 });
  const word = (n) => (n % 2 ? names[n - min] : names[n - min]?.toUpperCase()) ?? n;
  const span = fc.tuple(value, value).map((ends) => ends.sort((a, b) => a - b));
  const part = fc.oneof(
    fc.constantFrom('*', '?', '*/1').map((text) => ({ text, isAny: true, has: () => true })),
    value.map((a) => ({ text: `${word(a)}`, has: (n) => n === a })),
    step.map((s) => ({ text: `*/${s + 1}`, has: (n) => (n - min) % (s + 1) === 0 })),
    fc
      .tuple(value, step)
      .map(([a, s]) => ({ text: `${a}/${s}`, has: (n) => n >= a && (n - a) % s === 0 })),
    span.map(([a, b]) => ({ text: `${word(a)}-${word(b)}`, has: (n) => n >= a && n <= b })),
    fc.tuple(span, step).map(([[a, b], s]) => ({
      text: `${a}-${b}/${s}`,
      has: (n) => n >= a && n <= b && (n - a) % s === 0,
    })),
  );
  return fc.array(part, { minLength: 1, maxLength: 2 }).map((parts) => ({
    text: parts.map(({ text }) => text).join(),
    isAny: parts.some(({ isAny }) => isAny),
    has: (n) => parts.some(({ has }) => has(n)),
  }));
}

const generated = fc.tuple(
  fc.constantFrom(['UTC', 0], ['Asia/Kolkata', 5.5], ['Etc/GMT+11', -11]),
  field(0, 59),
  field(0, 23),
  field(1, 28),
  field(1, 12, 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ')),
  field(0, 6, 'sun mon tue wed thu fri sat'.split(' ')),
);

function latestTime([[, offset], minute, hour, day, month, weekday], now) {
  for (let time = now - (now % 60_000); ; time -= 60_000) {
    const date = new Date(time + offset * HOUR_MS);
    const days = [day.has(date.getUTCDate()), weekday.has(date.getUTCDay())];
    const isDay = day.isAny || weekday.isAny ? days.every(Boolean) : days.some(Boolean);
    if (!isDay || !month.has(date.getUTCMonth() + 1)) time -= date.getTime() % DAY_MS;
    else if (hour.has(date.getUTCHours()) && minute.has(date.getUTCMinutes())) return time;
  }
}

export function cronJobScenarios({ scenario, difference }) {
  /** Has a Job of the day before still running when today's is due. */
  async function withRunningJob(scene, spec) {
    const { at, schedule, child, setStatus } = batch(scene);
    const today = daily();
    let old;
    async function prepare(cronJob) {
      old = (await child(cronJob, `work-${today.lastAt / 60_000}`, {})).metadata;
      const { namespace, name, uid } = old;
      await setStatus(CronJobs, at, {
        active: [{ apiVersion: 'batch/v1', kind: 'Job', namespace, name, uid }],
      });
    }
    await schedule({ schedule: today.schedule, ...spec }, { lastAt: today.lastAt, prepare });
    return { today, old };
  }

  scenario('a CronJob makes a Job from its template, and follows it to its end', async (scene) => {
    const { schedule, status, list, running, succeed, event } = batch(scene);
    const { dueAt, lastAt, name } = daily();
    const local = new Date(dueAt + 5.5 * HOUR_MS);
    const jobTemplate = {
      metadata: { labels: { a: 'b' }, annotations: { c: 'd' } },
      spec: { template: template() },
    };
    await schedule(
      { schedule: `30 ${local.getUTCHours()} * * ?`, timeZone: 'Asia/Kolkata', jobTemplate },
      { lastAt },
    );
    const cronJob = await status({ lastScheduleTime: timestamp(dueAt) }, CronJobs);
    const [{ metadata }] = await list(Jobs);
    expect(metadata).toMatchObject({
      name,
      labels: { a: 'b' },
      annotations: {
        c: 'd',
        'batch.kubernetes.io/cronjob-scheduled-timestamp': `${local.toISOString().slice(0, 19)}+05:30`,
      },
      ownerReferences: [
        { kind: 'CronJob', uid: cronJob.metadata.uid, controller: true, blockOwnerDeletion: true },
      ],
    });
    expect(cronJob.status.active).toEqual([
      {
        apiVersion: 'batch/v1',
        kind: 'Job',
        namespace: scene.namespace,
        name,
        uid: metadata.uid,
        resourceVersion: expect.any(String),
      },
    ]);
    await succeed((await running(1))[0]);
    const after = await status({ lastSuccessfulTime: expect.any(String) }, CronJobs);
    expect(after.status).toEqual({
      lastScheduleTime: timestamp(dueAt),
      lastSuccessfulTime: (await list(Jobs))[0].status.completionTime,
    });
    await event(`cronjob-controller Normal SuccessfulCreate: Created job ${name}`);
    await event(
      `cronjob-controller Normal SawCompletedJob: Saw completed job: ${name}, condition: Complete`,
    );
  });

  scenario('generated schedules run their latest time', async (scene) => {
    const { schedule, until } = batch(scene);
    const samples = fc.sample(generated, {
      seed: 15,
      numRuns: Number(process.env.KCM_SCHEDULES ?? 20),
    });
    const startedAt = Date.now();
    const jobTemplate = { spec: { managedBy: 'example.com/nobody', template: template() } };
    await Promise.all(
      samples.map((sample, i) => {
        const [[timeZone], ...fields] = sample;
        const lastAt = latestTime(sample, latestTime(sample, startedAt) - 1);
        return schedule(
          { schedule: fields.map(({ text }) => text).join(' '), timeZone, jobTemplate },
          { name: `s${i}`, lastAt },
        );
      }),
    );
    await until(CronJobs, (cronJobs) => {
      const isRight = ({ metadata, status }) =>
        status.lastScheduleTime ===
        timestamp(latestTime(samples[metadata.name.slice(1)], Date.now()));
      expect(
        cronJobs
          .filter((one) => !isRight(one))
          .map(({ spec, status }) => [spec.schedule, spec.timeZone, status.lastScheduleTime]),
      ).toEqual([]);
    });
  });

  scenario('of years of missed runs only the last is made up for', async (scene) => {
    const { schedule, status, list, event } = batch(scene);
    const today = daily();
    await schedule({ schedule: today.schedule }, { lastAt: today.dueAt - 9000 * DAY_MS });
    await status({ lastScheduleTime: timestamp(today.dueAt) }, CronJobs);
    expect(namesOf(await list(Jobs))).toEqual([today.name]);
    await event(
      'cronjob-controller Warning TooManyMissedTimes: too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew',
    );
  });

  scenario('@every counts from the last run', async (scene) => {
    const { schedule, status } = batch(scene);
    const lastAt = Date.now() - 4 * HOUR_MS;
    await schedule({ schedule: '@every 1h30m' }, { lastAt });
    await status({ lastScheduleTime: timestamp(lastAt + 3 * HOUR_MS) }, CronJobs);
  });

  difference(
    '@every runs although its starting deadline is shorter than its period',
    async (scene) => {
      const { schedule, status } = batch(scene);
      const lastAt = Date.now() - 2 * HOUR_MS;
      await schedule({ schedule: '@every 1h', startingDeadlineSeconds: 600 }, { lastAt });
      await status({ lastScheduleTime: timestamp(lastAt + 2 * HOUR_MS) }, CronJobs);
    },
  );

  scenario('no run starts while suspended, or past its starting deadline', async (scene) => {
    const { schedule, list, edit, until } = batch(scene);
    const { lastAt, name, ...today } = daily();
    await schedule({ schedule: today.schedule, suspend: true }, { name: 'asleep', lastAt });
    await schedule({ schedule: today.schedule, startingDeadlineSeconds: 3600 }, { lastAt });
    await briefly(async () => expect(await list(Jobs)).toEqual([]));
    await edit({ startingDeadlineSeconds: 4 * 3600 }, CronJobs);
    await until(Jobs, (jobs) => expect(namesOf(jobs)).toEqual([name]));
  });

  difference('a run that misses its starting deadline gets a warning', async (scene) => {
    const { schedule, event } = batch(scene);
    const today = daily();
    await schedule(
      { schedule: today.schedule, startingDeadlineSeconds: 60 },
      { lastAt: today.lastAt },
    );
    await event(
      expect.stringContaining('Warning MissSchedule: Missed scheduled time to start a job: '),
    );
  });

  scenario('Allow runs Jobs side by side, and forgets one that is deleted', async (scene) => {
    const { status, event } = batch(scene);
    const { today, old } = await withRunningJob(scene, {});
    await status({ active: [{ name: old.name }, { name: today.name }] }, CronJobs);
    await scene.cluster.client.delete(Jobs, old, { propagationPolicy: 'Background' });
    await status({ active: [{ name: today.name }] }, CronJobs);
    await event(`cronjob-controller Normal MissingJob: Active job went missing: ${old.name}`);
  });

  scenario('Forbid starts a run when the one before has ended', async (scene) => {
    const { status, event, list, running, succeed } = batch(scene);
    const { today } = await withRunningJob(scene, { concurrencyPolicy: 'Forbid' });
    await event(
      'cronjob-controller Normal JobAlreadyActive: Not starting job because prior execution is running and concurrency policy is Forbid',
    );
    expect(await list(Jobs)).toHaveLength(1);
    await succeed((await running(1))[0]);
    await status({ active: [{ name: today.name }] }, CronJobs);
  });

  scenario('Replace deletes the run before', async (scene) => {
    const { status, event, list } = batch(scene);
    const { today, old } = await withRunningJob(scene, { concurrencyPolicy: 'Replace' });
    await status({ active: [{ name: today.name }] }, CronJobs);
    expect(namesOf(await list(Jobs))).toEqual([today.name]);
    await event(`cronjob-controller Normal SuccessfulDelete: Deleted job ${old.name}`);
  });

  scenario(
    'history limits keep the Jobs that started last, and a manual Job is not a run',
    async (scene) => {
      const { schedule, child, setStatus, until, event, status } = batch(scene);
      const cronJob = await schedule({ schedule: daily().schedule, successfulJobsHistoryLimit: 2 });
      const histories = [
        ['a', 'Complete', 1],
        ['b', 'Complete', 3],
        ['c', 'Complete', 2],
        ['d', 'Failed', 4],
        ['e', 'Failed', 5],
      ];
      const timeOf = (hoursAgo) =>
        timestamp(Date.parse(cronJob.metadata.creationTimestamp) - hoursAgo * HOUR_MS);
      for (const [name, type, hoursAgo] of histories) {
        const { metadata } = await child(cronJob, name, { managedBy: 'example.com/nobody' });
        const isComplete = type === 'Complete';
        const conditions = [isComplete ? 'SuccessCriteriaMet' : 'FailureTarget', type].map(
          (one) => ({ type: one, status: 'True' }),
        );
        await setStatus(Jobs, metadata, {
          startTime: timeOf(hoursAgo),
          completionTime: isComplete ? timeOf(hoursAgo) : undefined,
          conditions,
        });
      }
      await child(cronJob, 'manual');
      await until(Jobs, (jobs) => expect(namesOf(jobs)).toEqual(['a', 'c', 'd', 'manual']));
      await event(
        'cronjob-controller Warning UnexpectedJob: Saw a job that the controller did not create or forgot: manual',
      );
      expect(
        (await status({ lastSuccessfulTime: timeOf(1) }, CronJobs)).status.active,
      ).toBeUndefined();
    },
  );

  scenario('a schedule that names no date gets a warning', async (scene) => {
    const { schedule, event } = batch(scene);
    await schedule({ schedule: '0 0 30 2 *' });
    await event(
      expect.stringContaining(
        'cronjob-controller Warning InvalidSchedule: invalid schedule: 0 0 30 2 * : ',
      ),
    );
  });

  difference('a Job that was made but not recorded is recorded', async (scene) => {
    const { schedule, child, status } = batch(scene);
    const { lastAt, dueAt, name, ...today } = daily();
    await schedule(
      { schedule: today.schedule },
      { lastAt, prepare: (cronJob) => child(cronJob, name) },
    );
    await status({ active: [{ name }], lastScheduleTime: timestamp(dueAt) }, CronJobs);
  });

  difference('an edited schedule runs no time from before the edit', async (scene) => {
    const { schedule, edit, list } = batch(scene);
    const before = daily(5);
    await schedule({ schedule: before.schedule }, { lastAt: before.dueAt });
    await edit({ schedule: daily(2).schedule }, CronJobs);
    // Go runs it at the next change of any kind.
    await edit({ failedJobsHistoryLimit: 2 }, CronJobs);
    await briefly(async () => expect(await list(Jobs)).toEqual([]));
  });

  difference(
    'an active Job that has lost its owner is still followed to its end',
    async (scene) => {
      const { status, running, succeed } = batch(scene);
      const { today, old } = await withRunningJob(scene, { concurrencyPolicy: 'Forbid' });
      await scene.cluster.client.patch(Jobs, old, { metadata: { ownerReferences: null } });
      await succeed((await running(1))[0]);
      await scene.cluster.eventually(Jobs, old, (job) => Boolean(endOfJob(job)));
      await status({ active: [{ name: today.name }] }, CronJobs);
    },
  );
}
