import { expect } from '@jest/globals';
import { CronJobs, Jobs, timestamp } from '@kcm/core';
import { batch, daily, HOUR_MS } from '../../parity/jobs.fixture.js';
import { becomes, eventCounts, page, stays, touch } from '../page.js';

const { row } = page('cronjob', { controllers: ['cronjob'] });
const activeOf = ({ cluster, namespace }) =>
  cluster.client
    .get(CronJobs, { namespace, name: 'work' })
    .then(({ status }) => (status.active ?? []).map(({ name }) => name));

/** Shows that no run starts, and that it is the deadline which stops it. */
async function startsOnlyWithoutDeadline(scene, spec, lastAt) {
  const { schedule, list, edit } = batch(scene);
  await schedule(spec, { lastAt });
  await stays(async () => [await list(Jobs), await eventCounts(scene.namespace)], [[], {}]);
  await edit({ startingDeadlineSeconds: null }, CronJobs);
  await becomes(async () => (await list(Jobs)).length, 1);
}

row('A Job was made but not recorded', async (scene) => {
  const { schedule, child, event } = batch(scene);
  const { lastAt, name, ...today } = daily();
  await schedule({ schedule: today.schedule }, { lastAt, prepare: (owner) => child(owner, name) });
  await event(expect.stringContaining('Warning UnexpectedJob'));
  await stays(() => activeOf(scene), []);
});

row('@every 1h with a starting deadline of 600 s', (scene) => {
  const spec = { schedule: '@every 1h', startingDeadlineSeconds: 600 };
  return startsOnlyWithoutDeadline(scene, spec, Date.now() - HOUR_MS);
});

row('A run misses its starting deadline', (scene) => {
  const { schedule, lastAt } = daily();
  return startsOnlyWithoutDeadline(scene, { schedule, startingDeadlineSeconds: 60 }, lastAt);
});

row('An active Job loses its owner reference', async (scene) => {
  const { at, schedule, edit, setStatus, event } = batch(scene);
  const { lastAt, name, ...today } = daily();
  await schedule({ schedule: today.schedule, concurrencyPolicy: 'Forbid' }, { lastAt });
  await becomes(() => activeOf(scene), [name]);
  const job = { ...at, name };
  await scene.cluster.client.patch(Jobs, job, { metadata: { ownerReferences: null } });
  const conditions = ['FailureTarget', 'Failed'].map((type) => ({ type, status: 'True' }));
  await setStatus(Jobs, job, { startTime: timestamp(Date.now()), conditions });
  // Makes another run due.
  await edit({ schedule: daily(1).schedule }, CronJobs);
  await touch(CronJobs, at);
  await event(expect.stringContaining('JobAlreadyActive'));
  await stays(() => activeOf(scene), [name]);
});

const jobNames = async (scene) => (await batch(scene).list(Jobs)).map((job) => job.metadata.name);

row('An edited schedule has a time before the edit', async (scene) => {
  const { at, schedule, edit } = batch(scene);
  const [before, after] = [daily(5), daily(2)];
  await schedule({ schedule: before.schedule }, { lastAt: before.dueAt });
  await edit({ schedule: after.schedule }, CronJobs);
  await touch(CronJobs, at);
  await becomes(() => jobNames(scene), [after.name]);
});

row('The end of summer time repeats a fixed time', async (scene) => {
  // In Berlin, 02:30 on the last Sunday of October is first 00:30 and then 01:30 in UTC.
  const firstIn = (year) =>
    Date.UTC(year, 9, 31 - new Date(Date.UTC(year, 9, 31)).getUTCDay(), 0, 30);
  const year = new Date().getUTCFullYear();
  const lastAt = firstIn(firstIn(year) + HOUR_MS < Date.now() ? year : year - 1);
  const schedule = `30 2 ${new Date(lastAt).getUTCDate()} 10 *`;
  await batch(scene).schedule({ schedule, timeZone: 'Europe/Berlin' }, { lastAt });
  await becomes(() => jobNames(scene), [`work-${(lastAt + HOUR_MS) / 60_000}`]);
});
