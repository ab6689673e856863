import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from '@jest/globals';
import {
  controllerReference,
  CronJobs,
  Events,
  hasReason,
  inParallel,
  isTerminating,
  Jobs,
  timestamp,
} from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { ttlAfterFinishedController } from '@kcm/ttl-after-finished';
import fc from 'fast-check';
import { cronJobController } from './controller.js';
import { EDITED_AT, FOLLOWED } from './edits.js';
import { parseSchedule } from './schedule.js';

const HOUR_MS = 3_600_000;
const template = {
  spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app:1' }] },
};
const thisHour = Math.floor(Date.now() / HOUR_MS) * HOUR_MS;
const hoursAgo = (hours) => thisHour - hours * HOUR_MS;
const dailyAt = (...times) => `0 ${times.map((time) => new Date(time).getUTCHours())} * * *`;

let cluster, proxy, running, namespace, at;

beforeAll(async () => {
  cluster = await startCluster();
  proxy = await cluster.proxy();
});
afterAll(() => cluster?.stop());

beforeEach(async () => {
  namespace = await cluster.namespace();
  at = { namespace, name: 'work' };
});
afterEach(async () => {
  proxy.heal();
  await running?.stop();
  await cluster.client.delete(CronJobs, at);
});

async function run(options = {}, controller = cronJobController) {
  running = await cluster.run([controller], { kubeconfig: proxy.kubeconfig, ...options });
}
async function create(schedule, lastAt, spec) {
  await cluster.client.create(CronJobs, {
    metadata: at,
    spec: { schedule, timeZone: 'UTC', jobTemplate: { spec: { template } }, ...spec },
  });
  const status = { lastScheduleTime: timestamp(lastAt) };
  await cluster.client.patch(CronJobs, at, { status }, { subresource: 'status' });
}
const edit = (spec) => cluster.client.patch(CronJobs, at, { spec });
const jobs = async () => (await cluster.client.list(Jobs, { namespace })).items;
const ran = (time) =>
  cluster.eventually(CronJobs, at, ({ status }) => status.lastScheduleTime === timestamp(time));
const explains = (pattern, resource = CronJobs) =>
  eventually(() =>
    expect(running.manager.explain(resource, at)[0].notes.join('\n')).toMatch(pattern),
  );
const warns = (reason) =>
  eventually(async () =>
    (await cluster.client.list(Events, { namespace })).items.some((one) => one.reason === reason),
  );
const creates = () => ({ verb: 'create', resource: 'jobs', namespace });

function complete(where, agoMs = 0) {
  const time = timestamp(Date.now() - agoMs);
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({
    type,
    status: 'True',
    lastTransitionTime: time,
  }));
  const status = { startTime: time, completionTime: time, conditions };
  return cluster.client.patch(Jobs, where, { status }, { subresource: 'status' });
}

it('accepts the schedules that the apiserver accepts, and no others', async () => {
  const word = fc.constantFrom(
    ...'* ? 0 1 5 6 7 12 23 31 59 60 +2 03 jan DEC sun Sat L 1.5 '.split(' '),
  );
  const odd = fc
    .tuple(word, fc.array(fc.tuple(fc.constantFrom('-', '/', ','), word), { maxLength: 2 }))
    .map((parts) => parts.flat(2).join(''));
  const fields = fc
    .tuple(odd, fc.nat(4))
    .map(([text, position]) => Array(5).fill('*').with(position, text).join(' '));
  const texts = [
    ...fc.sample(fields, { seed: 15, numRuns: 200 }),
    ...[
      '@hourly',
      '@Daily',
      '@daily ',
      ' @daily',
      '@reboot',
      '@every 1ms',
      '@every -1h',
      '@every  1h',
      '@every 1d',
      '@every 0',
    ],
    ...[' *\t* * * *\n', '*\u00a0* * * *', '* * * *', '* * * * * *', '*-x-y/2 * * * *'],
  ];
  const disagreements = await inParallel(texts, async (schedule) => {
    // Without a template it is never stored, and the refusal says whether the schedule is at fault too.
    const error = await cluster.client
      .create(CronJobs, { metadata: at, spec: { schedule } })
      .catch((refusal) => refusal);
    expect(hasReason(error, 'Invalid')).toBe(true);
    const isAccepted = !error.details.causes.some(({ field }) => field === 'spec.schedule');
    const isRead = await Promise.resolve(schedule)
      .then(parseSchedule)
      .then(Boolean, () => false);
    return isRead === isAccepted ? [] : [schedule];
  });
  expect(disagreements.flat()).toEqual([]);
});

it('runs each time when it comes, and says what it waits for', async () => {
  const clock = new VirtualClock(thisHour + HOUR_MS - 30_000);
  await create('@hourly', thisHour, { concurrencyPolicy: 'Forbid' });
  await run({ clock });
  await explains(`Its next time is ${timestamp(hoursAgo(-1))}.`);
  expect(await jobs()).toEqual([]);
  await clock.advance(30_000);
  await ran(hoursAgo(-1));
  await clock.advance(HOUR_MS);
  await explains(`waits for the Job work-${hoursAgo(-1) / 60_000} to end`);
});

it('makes one Job for a time although it cannot record it, even with no history', async () => {
  await create(dailyAt(hoursAgo(2)), hoursAgo(26), {
    concurrencyPolicy: 'Replace',
    successfulJobsHistoryLimit: 0,
  });
  proxy.inject(creates(), { type: 'timeout', times: 1 });
  const allow = proxy.inject({ subresource: 'status', namespace }, { type: 'refuse', code: 403 });
  await run();
  await eventually(() => allow.hits > 1);
  await complete((await jobs())[0].metadata);
  await consistently(async () => expect(await jobs()).toHaveLength(1), { forMs: 300 });
  allow();
  await ran(hoursAgo(2));
  await eventually(async () => expect(await jobs()).toEqual([]));
  expect(proxy.matching(creates())).toHaveLength(1);
});

it('sends no second create for as long as the first may yet land', async () => {
  const clock = new VirtualClock();
  await create(dailyAt(hoursAgo(2)), hoursAgo(26));
  proxy.inject(creates(), { type: 'refuse', code: 504, times: 1 });
  await run({ clock });
  await eventually(async () => {
    await clock.advance(10);
    const [{ notes }] = running.manager.explain(CronJobs, at);
    expect(notes.join()).toContain('waits while an unanswered create could make a Job');
  });
  await clock.advance(30_000);
  await consistently(() => expect(proxy.matching(creates())).toHaveLength(1), { forMs: 300 });
  await clock.advance(10_000);
  await ran(hoursAgo(2));
});

it('tries again at once if the deadline is near, and keeps that Job while the first try may land', async () => {
  const clock = new VirtualClock(hoursAgo(2));
  await create(dailyAt(hoursAgo(2)), hoursAgo(26), {
    startingDeadlineSeconds: 30,
    successfulJobsHistoryLimit: 0,
  });
  proxy.inject(creates(), { type: 'refuse', code: 504, times: 1 });
  await run({ clock });
  await eventually(async () => {
    await clock.advance(10);
    expect(await jobs()).toHaveLength(1);
  });
  await complete((await jobs())[0].metadata);
  await explains('while an unanswered create could make it again');
  expect(await jobs()).toHaveLength(1);
  await eventually(async () => {
    await clock.advance(40_000);
    expect(await jobs()).toEqual([]);
  });
});

it('makes no second Job for a time whose first is deleted before it is recorded', async () => {
  await create(dailyAt(hoursAgo(2)), hoursAgo(26));
  const allow = proxy.inject({ subresource: 'status', namespace }, { type: 'refuse', code: 403 });
  await run();
  await eventually(() => allow.hits > 0);
  await cluster.client.delete(Jobs, (await jobs())[0].metadata, {
    propagationPolicy: 'Background',
  });
  await consistently(async () => expect(await jobs()).toEqual([]), { forMs: 300 });
  allow();
  await ran(hoursAgo(2));
  expect(proxy.matching(creates())).toHaveLength(1);
});

it('deletes old Jobs although the oldest cannot be deleted', async () => {
  await create(dailyAt(hoursAgo(2)), hoursAgo(2), { successfulJobsHistoryLimit: 0 });
  const ownerReferences = [controllerReference(CronJobs, await cluster.client.get(CronJobs, at))];
  for (const [name, agoMs] of Object.entries({ oldest: HOUR_MS, newer: 0 })) {
    const metadata = { namespace, name, ownerReferences };
    await cluster.client.create(Jobs, { metadata, spec: { template } });
    await complete(metadata, agoMs);
  }
  proxy.inject({ verb: 'delete', namespace, name: 'oldest' }, { type: 'refuse', code: 403 });
  await run();
  await eventually(async () =>
    expect(await jobs()).toMatchObject([{ metadata: { name: 'oldest' } }]),
  );
});

it('warns of a refused Job, and makes it once it may', async () => {
  await create(dailyAt(hoursAgo(2)), hoursAgo(26));
  const allow = proxy.inject(creates(), { type: 'refuse', code: 403 });
  await run();
  await warns('FailedCreate');
  allow();
  await ran(hoursAgo(2));
});

it("does not take another's Job for its own", async () => {
  await cluster.client.create(Jobs, {
    metadata: { namespace, name: `work-${hoursAgo(2) / 60_000}` },
    spec: { template },
  });
  await create(dailyAt(hoursAgo(2)), hoursAgo(26));
  await run();
  await explains('exists, and belongs to something else');
  await ran(hoursAgo(26));
});

it('tells the next leader of an edit that passed over a time', async () => {
  await create(dailyAt(hoursAgo(5)), hoursAgo(5));
  await run();
  await explains('Its next time');
  await edit({ schedule: dailyAt(hoursAgo(5), hoursAgo(2)) });
  await cluster.eventually(CronJobs, at, ({ metadata }) => EDITED_AT in metadata.annotations);
  await running.stop();
  await run();
  await explains('Its schedule was edited');
  expect(await jobs()).toEqual([]);
});

it('dates an edit that was made while no manager ran', async () => {
  await create(dailyAt(hoursAgo(5)), hoursAgo(5));
  await edit({ schedule: dailyAt(hoursAgo(2)) });
  await run();
  await explains('Its schedule was edited');
  expect(await jobs()).toEqual([]);
});

describe('after a run, with no manager running', () => {
  const twiceDaily = dailyAt(hoursAgo(5), hoursAgo(2));

  async function runOnceAndStop(schedule) {
    await create(schedule, hoursAgo(29));
    await run({ clock: new VirtualClock(hoursAgo(5)) });
    await ran(hoursAgo(5));
    await running.stop();
  }

  it('knows an edit although the last run fits it and its author wrote everything', async () => {
    await runOnceAndStop(dailyAt(hoursAgo(5)));
    await edit({ schedule: twiceDaily });
    await run();
    await explains('Its schedule was edited');
    await cluster.eventually(
      CronJobs,
      at,
      ({ metadata }) => metadata.annotations[FOLLOWED] === `TZ=UTC ${twiceDaily}`,
    );
    expect(await jobs()).toHaveLength(1);
  });

  it('owes a time that the old schedule had too', async () => {
    await runOnceAndStop(twiceDaily);
    await edit({ schedule: dailyAt(hoursAgo(2)) });
    await run();
    await ran(hoursAgo(2));
  });
});

it('still owes a run after another field has changed, or when both schedules have it', async () => {
  await create(dailyAt(hoursAgo(2)), hoursAgo(26), { suspend: true });
  await edit({ failedJobsHistoryLimit: 2 });
  await run();
  await explains('suspended');
  await edit({ schedule: dailyAt(hoursAgo(2), hoursAgo(3)), suspend: false });
  await ran(hoursAgo(2));
});

it('plans its writes in a dry run', async () => {
  const planned = [];
  await create(dailyAt(hoursAgo(2)), hoursAgo(26));
  await run({ dryRun: ({ verb, resource }) => planned.push(`${verb} ${resource.plural}`) });
  await eventually(() => expect(planned).toEqual(['create jobs', 'update cronjobs']));
});

describe('the TTL-after-finished controller', () => {
  it('waits for the expiry, and spares a Job whose time to live was extended behind its cache', async () => {
    const clock = new VirtualClock();
    await cluster.client.create(Jobs, {
      metadata: at,
      spec: { template, ttlSecondsAfterFinished: 60 },
    });
    await complete(at);
    await run({ clock }, ttlAfterFinishedController);
    await explains(/It expires in (5\d|1m)/, Jobs);
    const release = proxy.inject({ verb: 'watch', resource: 'jobs' }, { type: 'hold' });
    await cluster.client.patch(Jobs, at, { spec: { ttlSecondsAfterFinished: 600 } });
    await clock.advance(180_000);
    await eventually(() => proxy.matching({ verb: 'get', resource: 'jobs', namespace }).length > 0);
    release();
    await explains(/It expires in [678]m/, Jobs);
    expect((await jobs()).map(isTerminating)).toEqual([false]);
    await clock.advance(600_000);
    await cluster.eventually(Jobs, at, isTerminating);
  });

  it('plans the delete in a dry run', async () => {
    const planned = [];
    await cluster.client.create(Jobs, {
      metadata: at,
      spec: { template, ttlSecondsAfterFinished: 60 },
    });
    await complete(at, HOUR_MS);
    await run({ dryRun: (write) => planned.push(write) }, ttlAfterFinishedController);
    await explains('has run out', Jobs);
    expect(planned).toMatchObject([
      { verb: 'delete', ...at, body: { propagationPolicy: 'Foreground' } },
    ]);
    expect((await jobs()).map(isTerminating)).toEqual([false]);
  });

  it('warns of a refused delete, and recovers', async () => {
    await cluster.client.create(Jobs, {
      metadata: at,
      spec: { template, ttlSecondsAfterFinished: 60 },
    });
    await complete(at, HOUR_MS);
    const allow = proxy.inject({ verb: 'delete', namespace }, { type: 'refuse', code: 403 });
    await run({}, ttlAfterFinishedController);
    await warns('FailedDelete');
    allow();
    await cluster.eventually(Jobs, at, isTerminating);
  });
});
