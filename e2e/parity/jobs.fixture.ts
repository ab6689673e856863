import { expect } from '@jest/globals';
import {
  conditionOf,
  controllerReference,
  CronJobs,
  Events,
  isFinished,
  isReady,
  isTerminating,
  Jobs,
  Pods,
  timestamp,
} from '@kcm/core';
import { eventually } from '@kcm/envtest';

export const TRACKING = 'batch.kubernetes.io/job-tracking';
export const INDEX = 'batch.kubernetes.io/job-completion-index';
export const FAILURE_COUNT = 'batch.kubernetes.io/job-index-failure-count';
export const HOUR_MS = 3_600_000;

export const indexOf = (pod) => Number(pod.metadata.annotations[INDEX]);
export const isTracked = (pod) => pod.metadata.finalizers?.includes(TRACKING) ?? false;
export const template = (spec = {}, metadata = {}) => ({
  metadata,
  spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app:1' }], ...spec },
});

/** A Job or CronJob named work in the scene's namespace. */
export function batch({ cluster, namespace }) {
  const { client } = cluster;
  const at = { namespace, name: 'work' };
  const list = async (resource) => (await client.list(resource, { namespace })).items;
  const setStatus = (resource, where, status) =>
    client.patch(resource, where, { status }, { subresource: 'status' });
  const until = (resource, check) =>
    eventually(async () => {
      const found = await list(resource);
      check(found);
      return found;
    });
  const status = (expected, resource = Jobs) =>
    cluster.eventually(resource, at, (found) => expect(found.status).toMatchObject(expected));
  return {
    at,
    list,
    until,
    status,
    setStatus,
    create: (spec = {}, metadata = {}) =>
      client.create(Jobs, {
        metadata: { ...at, ...metadata },
        spec: { template: template(), ...spec },
      }),
    edit: (spec, resource = Jobs) => client.patch(resource, at, { spec }),
    /** The ready pods, once there are so many, by index if they have one. */
    running: (count) =>
      eventually(async () => {
        const pods = (await list(Pods)).filter((pod) => !isFinished(pod) && !isTerminating(pod));
        expect(pods.map(isReady)).toEqual(Array(count).fill(true));
        return pods.sort(
          (a, b) => (a.metadata.annotations?.[INDEX] ?? 0) - (b.metadata.annotations?.[INDEX] ?? 0),
        );
      }),
    succeed: (pod) => cluster.nodes.exit(pod.metadata, 0),
    /** By default so long ago that any back-off is over. */
    fail(pod, { exitCode = 1, agoMs = HOUR_MS, conditions = [] } = {}) {
      const state = { terminated: { exitCode, finishedAt: timestamp(Date.now() - agoMs) } };
      return setStatus(Pods, pod.metadata, {
        phase: 'Failed',
        conditions,
        containerStatuses: [
          { name: 'app', image: 'app:1', imageID: '', ready: false, restartCount: 0, state },
        ],
      });
    },
    condition: (type, expected = {}) =>
      cluster.eventually(Jobs, at, (job) =>
        expect(conditionOf(job, type)).toMatchObject({ status: 'True', ...expected }),
      ),
    released: () => until(Pods, (pods) => expect(pods.filter(isTracked)).toEqual([])),
    /** Waits for an event, given as `source type reason: message`. */
    event: (line) =>
      until(Events, (events) =>
        expect(
          events.map(
            ({ source, type, reason, message }) =>
              `${source.component} ${type} ${reason}: ${message}`,
          ),
        ).toContainEqual(line),
      ),
    /** A CronJob whose last run was at `lastAt`. It stays suspended while `prepare` runs. */
    async schedule(spec, { lastAt, prepare, name = at.name } = {}) {
      const metadata = { namespace, name };
      const jobTemplate = { spec: { suspend: true, template: template() } };
      const cronJob = await client.create(CronJobs, {
        metadata,
        spec: { timeZone: 'UTC', jobTemplate, ...spec, suspend: true },
      });
      if (lastAt) await setStatus(CronJobs, metadata, { lastScheduleTime: timestamp(lastAt) });
      await prepare?.(cronJob);
      return client.patch(CronJobs, metadata, { spec: { suspend: spec.suspend ?? false } });
    },
    /** A Job of the CronJob's that nothing has recorded. */
    child: (cronJob, name, spec = { suspend: true }, annotations = {}) =>
      client.create(Jobs, {
        metadata: {
          namespace,
          name,
          annotations,
          ownerReferences: [controllerReference(CronJobs, cronJob)],
        },
        spec: { template: template(), ...spec },
      }),
  };
}

/** A daily schedule whose latest time was some hours ago, so that no test meets the next. */
export function daily(hoursAgo = 2) {
  const dueAt = (Math.floor(Date.now() / HOUR_MS) - hoursAgo) * HOUR_MS;
  const schedule = `0 ${new Date(dueAt).getUTCHours()} * * *`;
  return { schedule, dueAt, lastAt: dueAt - 24 * HOUR_MS, name: `work-${dueAt / 60_000}` };
}
