import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { CronJobs, Jobs, Pods, timestamp } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { launch } from '../app/program.fixture.js';
import { batch, daily, FAILURE_COUNT, indexOf, isTracked } from '../parity/jobs.fixture.js';

const controllers = ['job-controller', 'cronjob-controller', 'ttl-after-finished-controller'];

let cluster, leader;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1 });
});
afterAll(() => cluster?.stop());

async function scene() {
  const namespace = await cluster.namespace();
  return { namespace, ...batch({ cluster, namespace }) };
}

/** Each of these begins something under one program, and returns the steps for between the two and for after. */
async function settled() {
  const { create, running, succeed, fail, status, schedule, list } = await scene();
  const today = daily();
  await create({
    completionMode: 'Indexed',
    completions: 4,
    parallelism: 4,
    backoffLimitPerIndex: 0,
  });
  await create({ completions: 0, ttlSecondsAfterFinished: 3600 }, { name: 'done' });
  await schedule({ schedule: today.schedule }, { lastAt: today.lastAt });
  const pods = await running(4);
  await Promise.all([succeed(pods[0]), fail(pods[1])]);
  await status({ succeeded: 1, failed: 1, ready: 2 });
  await status({ lastScheduleTime: timestamp(today.dueAt) }, CronJobs);
  await eventually(async () => (await list(Jobs)).every((job) => job.status.ready !== undefined));
  const snapshot = () => Promise.all([Jobs, CronJobs, Pods].map(list));
  const before = await snapshot();
  return { stays: async () => expect(await snapshot()).toEqual(before) };
}

async function killedAtEachStep() {
  const { at, create, running, succeed, fail, status, setStatus, condition, list } = await scene();
  await create({ completions: 4, parallelism: 4 });
  const [ended, recorded, released, failed] = await running(4);
  await status({ ready: 4 });
  return {
    async between() {
      await Promise.all([...[ended, recorded, released].map(succeed), fail(failed)]);
      const uids = (...pods) => pods.map(({ metadata }) => metadata.uid);
      await setStatus(Jobs, at, {
        uncountedTerminatedPods: { succeeded: uids(recorded, released), failed: uids(failed) },
      });
      await cluster.client.patch(Pods, released.metadata, { metadata: { finalizers: null } });
    },
    async after() {
      await succeed((await running(1))[0]);
      expect((await condition('Complete')).status).toMatchObject({ succeeded: 4, failed: 1 });
      expect(await list(Pods)).toHaveLength(5);
    },
  };
}

async function indexRetried() {
  const { create, running, fail, condition } = await scene();
  await create({ completionMode: 'Indexed', completions: 1, backoffLimitPerIndex: 2 });
  await fail((await running(1))[0]);
  const [second] = await running(1);
  return {
    between: () => fail(second),
    async after() {
      const [third] = await running(1);
      expect(third.metadata.annotations[FAILURE_COUNT]).toBe('2');
      await fail(third);
      expect((await condition('Failed')).status).toMatchObject({ failed: 3, failedIndexes: '0' });
    },
  };
}

async function inFullFlow(completionMode) {
  const { namespace, create, until, condition, list } = await scene();
  cluster.nodes.behave({ exitCode: 0 }, { namespace });
  await create({ completionMode, completions: 24, parallelism: 8 });
  await until(Pods, (pods) => expect(pods.length).toBeGreaterThan(8));
  return {
    async after() {
      expect((await condition('Complete')).status.succeeded).toBe(24);
      const pods = await list(Pods);
      expect(pods.map(isTracked)).toEqual(Array(24).fill(false));
      if (completionMode === 'Indexed') expect(new Set(pods.map(indexOf)).size).toBe(24);
    },
  };
}

it.each([
  ['go', 'ours'],
  ['ours', 'go'],
])('hands Jobs and CronJobs from %s to %s with no change and no miscount', async (from, to) => {
  leader ??= launch(cluster, { implementation: from, controllers });
  const cases = await Promise.all([settled(), killedAtEachStep(), indexRetried()]);
  cases.push(...(await Promise.all(['NonIndexed', 'Indexed'].map(inFullFlow))));
  await leader.stop('SIGKILL');
  await Promise.all(cases.map(({ between }) => between?.()));
  leader = launch(cluster, { implementation: to, controllers });
  await Promise.all(cases.map(({ after }) => after?.()));
  await consistently(cases[0].stays, { forMs: 500 });
});
