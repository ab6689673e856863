import { expect } from '@jest/globals';
import { conditionOf, endOfJob, isTerminating, Jobs, Namespaces, Pods, timestamp } from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import {
  batch,
  FAILURE_COUNT,
  HOUR_MS,
  INDEX,
  indexOf,
  isTracked,
  template,
  TRACKING,
} from './jobs.fixture.js';

const indexed = (count, more) => ({
  completionMode: 'Indexed',
  completions: count,
  parallelism: count,
  ...more,
});
const briefly = (check) => consistently(check, { forMs: 1500 });

export function jobScenarios({ scenario, difference }) {
  scenario('a Job runs its completions, no more at a time than its parallelism', async (scene) => {
    const { create, running, succeed, condition, event, list } = batch(scene);
    await create({ completions: 3, parallelism: 2 });
    const first = await running(2);
    expect(first[0].metadata).toMatchObject({ generateName: 'work-', finalizers: [TRACKING] });
    await Promise.all(first.map(succeed));
    await succeed((await running(1))[0]);
    const { status } = await condition('Complete');
    const why = {
      status: 'True',
      reason: 'CompletionsReached',
      message: 'Reached expected number of succeeded pods',
      lastProbeTime: expect.any(String),
      lastTransitionTime: expect.any(String),
    };
    expect(status).toEqual({
      startTime: expect.any(String),
      completionTime: expect.any(String),
      succeeded: 3,
      ready: 0,
      terminating: 0,
      uncountedTerminatedPods: {},
      conditions: [
        { type: 'SuccessCriteriaMet', ...why },
        { type: 'Complete', ...why },
      ],
    });
    expect((await list(Pods)).map(isTracked)).toEqual([false, false, false]);
    await event(`job-controller Normal SuccessfulCreate: Created pod: ${first[0].metadata.name}`);
    await event('job-controller Normal Completed: Job completed');
  });

  scenario(
    'a work queue starts no pod after one has succeeded, and waits for the rest',
    async (scene) => {
      const { create, running, succeed, fail, status, condition, list } = batch(scene);
      await create({ parallelism: 2 });
      const [one, other] = await running(2);
      await succeed(one);
      expect(
        (await status({ succeeded: 1, active: 1, ready: 1 })).status.conditions,
      ).toBeUndefined();
      await fail(other);
      expect((await condition('Complete')).status).toMatchObject({ succeeded: 1, failed: 1 });
      expect(await list(Pods)).toHaveLength(2);
    },
  );

  scenario('a Job of no completions is complete at once, even if suspended', async (scene) => {
    const { create, condition } = batch(scene);
    await create({ completions: 0, suspend: true });
    await condition('Complete');
  });

  scenario('an Indexed Job tells each pod its index, grows and shrinks', async (scene) => {
    const { create, running, succeed, status, edit, condition } = batch(scene);
    await create(
      indexed(4, { template: template({ initContainers: [{ name: 'init', image: 'i' }] }) }),
    );
    const pods = await running(4);
    const env = [
      {
        name: 'JOB_COMPLETION_INDEX',
        valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: `metadata.labels['${INDEX}']` } },
      },
    ];
    expect(pods[2]).toMatchObject({
      metadata: { generateName: 'work-2-', labels: { [INDEX]: '2' } },
      spec: { hostname: 'work-2', containers: [{ env }], initContainers: [{ env }] },
    });
    expect(pods[2].metadata.annotations).toEqual({ [INDEX]: '2' });
    await Promise.all([pods[0], pods[3]].map(succeed));
    await status({ succeeded: 2, completedIndexes: '0,3' });
    await edit({ completions: 2, parallelism: 2 });
    await status({ succeeded: 1, completedIndexes: '0', active: 1 });
    await edit({ completions: 4, parallelism: 4 });
    const again = await running(3);
    expect(again.map(indexOf)).toEqual([1, 2, 3]);
    await Promise.all(again.map(succeed));
    const end = (await condition('Complete')).status;
    expect([end.succeeded, end.completedIndexes, end.failed]).toEqual([4, '0-3', undefined]);
  });

  scenario(
    'an Indexed Job deletes a second pod for an index, and keeps the index in a long name',
    async (scene) => {
      const { create, running, until } = batch(scene);
      const name = 'n'.repeat(60);
      await create(indexed(1), { name });
      const [{ metadata }] = await running(1);
      expect(metadata.generateName).toBe(`${'n'.repeat(55)}-0-`);
      const { namespace, labels, annotations, ownerReferences } = metadata;
      await scene.cluster.client.create(Pods, {
        metadata: {
          namespace,
          name: 'double',
          labels,
          annotations,
          ownerReferences,
          finalizers: [TRACKING],
        },
        spec: template({ schedulerName: 'none' }).spec,
      });
      await until(Pods, (pods) =>
        expect(pods.map((pod) => pod.metadata.uid)).toEqual([metadata.uid]),
      );
    },
  );

  scenario('a Job fails past its back-off limit, once its pods have terminated', async (scene) => {
    const { create, running, fail, status, condition, event, released } = batch(scene);
    const release = scene.cluster.nodes.hold('finish', { namespace: scene.namespace });
    await create({ completions: 2, parallelism: 2, backoffLimit: 1 });
    await fail((await running(2))[0]);
    await status({ failed: 1 });
    await fail((await running(2))[0]);
    const why = {
      reason: 'BackoffLimitExceeded',
      message: 'Job has reached the specified backoff limit',
    };
    await condition('FailureTarget', why);
    expect(endOfJob(await status({ failed: 3, terminating: 1 }))).toBeUndefined();
    release();
    expect((await condition('Failed', why)).status.completionTime).toBeUndefined();
    await released();
    await event(`job-controller Warning BackoffLimitExceeded: ${why.message}`);
  });

  scenario('restarts of containers count against the back-off limit', async (scene) => {
    const { create, condition } = batch(scene);
    scene.cluster.nodes.behave({ exitCode: 1, restarts: 2 }, { namespace: scene.namespace });
    await create({ backoffLimit: 2, template: template({ restartPolicy: 'OnFailure' }) });
    expect((await condition('Failed', { reason: 'BackoffLimitExceeded' })).status.failed).toBe(1);
  });

  scenario('a failed pod is replaced 10 s after it ended', async (scene) => {
    const { create, running, fail } = batch(scene);
    await create();
    const { status } = await fail((await running(1))[0], { agoMs: 6000 });
    const endedAt = Date.parse(status.containerStatuses[0].state.terminated.finishedAt);
    const [next] = await running(1);
    expect(Date.parse(next.metadata.creationTimestamp) - endedAt).toBeGreaterThanOrEqual(10_000);
  });

  difference('a Job in back-off counts and releases its failed pods', async (scene) => {
    const { create, running, fail, status, list } = batch(scene);
    await create({ completions: 7, parallelism: 7 });
    const pods = await running(7);
    await Promise.all(pods.slice(1).map((pod) => fail(pod, { agoMs: 0 })));
    await status({ failed: 6, active: 1, ready: 1 });
    expect((await list(Pods)).filter(isTracked)).toHaveLength(1);
  });

  scenario(
    'a pod failure policy ignores, counts and fails by its first matching rule',
    async (scene) => {
      const { create, running, fail, status, condition } = batch(scene);
      const rules = [
        { action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] },
        { action: 'Count', onExitCodes: { operator: 'In', values: [1] } },
        {
          action: 'FailJob',
          onExitCodes: { containerName: 'app', operator: 'NotIn', values: [2] },
        },
      ];
      await create({ podFailurePolicy: { rules } });
      await fail((await running(1))[0], {
        exitCode: 137,
        conditions: [{ type: 'DisruptionTarget', status: 'True' }],
      });
      await fail((await running(1))[0]);
      const [last] = await running(1);
      await status({ failed: 1 });
      await fail(last, { exitCode: 42 });
      const message = `Container app for pod ${scene.namespace}/${last.metadata.name} failed with exit code 42 matching FailJob rule at index 2`;
      expect(
        (await condition('Failed', { reason: 'PodFailurePolicy', message })).status.failed,
      ).toBe(2);
    },
  );

  scenario('each index has its own back-off limit', async (scene) => {
    const { create, running, fail, succeed, status, condition } = batch(scene);
    const rules = [
      { action: 'FailIndex', onExitCodes: { operator: 'In', values: [42] } },
      { action: 'Ignore', onExitCodes: { operator: 'In', values: [7] } },
    ];
    await create(indexed(3, { backoffLimitPerIndex: 1, podFailurePolicy: { rules } }));
    const pods = await running(3);
    expect(pods[0].metadata.annotations).toEqual({ [INDEX]: '0', [FAILURE_COUNT]: '0' });
    await status({ failedIndexes: '' });
    await Promise.all([
      fail(pods[0]),
      fail(pods[1], { exitCode: 42 }),
      fail(pods[2], { exitCode: 7 }),
    ]);
    const again = await running(2);
    expect(again.map(({ metadata }) => metadata.annotations)).toEqual([
      { [INDEX]: '0', [FAILURE_COUNT]: '1' },
      {
        [INDEX]: '2',
        [FAILURE_COUNT]: '0',
        'batch.kubernetes.io/job-index-ignored-failure-count': '1',
      },
    ]);
    await Promise.all([fail(again[0]), succeed(again[1])]);
    const job = await condition('Failed', {
      reason: 'FailedIndexes',
      message: 'Job has failed indexes',
    });
    expect(job.status).toMatchObject({
      failed: 3,
      succeeded: 1,
      failedIndexes: '0,1',
      completedIndexes: '2',
    });
  });

  scenario('too many failed indexes fail the Job', async (scene) => {
    const { create, running, fail, condition } = batch(scene);
    await create(indexed(3, { backoffLimitPerIndex: 0, maxFailedIndexes: 0 }));
    await fail((await running(3))[1]);
    const message = 'Job has exceeded the specified maximal number of failed indexes';
    const job = await condition('Failed', { reason: 'MaxFailedIndexesExceeded', message });
    expect(job.status).toMatchObject({ failed: 3, failedIndexes: '1' });
  });

  scenario(
    'a success policy ends the Job, and the pods that it stops have not failed',
    async (scene) => {
      const { create, running, succeed, condition, list } = batch(scene);
      const rules = [{ succeededIndexes: '0' }, { succeededIndexes: '1-3', succeededCount: 2 }];
      await create(indexed(4, { successPolicy: { rules } }));
      await Promise.all((await running(4)).slice(2).map(succeed));
      const { status } = await condition('Complete', {
        reason: 'SuccessPolicy',
        message: 'Matched rules at index 1',
      });
      expect([status.succeeded, status.failed]).toEqual([2, undefined]);
      expect(await list(Pods)).toHaveLength(2);
    },
  );

  scenario('a deleted pod has failed at once', async (scene) => {
    const { create, running, status } = batch(scene);
    scene.cluster.nodes.hold('finish', { namespace: scene.namespace });
    await create();
    await scene.cluster.client.delete(Pods, (await running(1))[0].metadata);
    await status({ failed: 1, terminating: 1 });
  });

  scenario(
    'with the replacement policy Failed, a deleted pod keeps its place and may yet succeed',
    async (scene) => {
      const { create, running, succeed, status, condition, list } = batch(scene);
      scene.cluster.nodes.hold('finish', { namespace: scene.namespace });
      await create({ podReplacementPolicy: 'Failed' });
      const [pod] = await running(1);
      await scene.cluster.client.delete(Pods, pod.metadata);
      await status({ terminating: 1 });
      await briefly(async () => expect(await list(Pods)).toHaveLength(1));
      await succeed(pod);
      expect((await condition('Complete')).status.failed).toBeUndefined();
    },
  );

  scenario('a Job fails at its deadline', async (scene) => {
    const { create, condition, released } = batch(scene);
    await create({ activeDeadlineSeconds: 2 });
    const message = 'Job was active longer than specified deadline';
    expect((await condition('Failed', { reason: 'DeadlineExceeded', message })).status.failed).toBe(
      1,
    );
    await released();
  });

  scenario('suspension and less parallelism delete pods without counting them', async (scene) => {
    const { create, running, edit, condition, event, until, status } = batch(scene);
    await create({ suspend: true, parallelism: 2 });
    const asleep = await condition('Suspended', {
      reason: 'JobSuspended',
      message: 'Job suspended',
    });
    expect(asleep.status.startTime).toBeUndefined();
    await edit({ suspend: false });
    await running(2);
    await condition('Suspended', { status: 'False', reason: 'JobResumed', message: 'Job resumed' });
    await edit({ parallelism: 1 });
    await running(1);
    await edit({ suspend: true });
    await until(Pods, (pods) => expect(pods).toEqual([]));
    await condition('Suspended');
    expect(
      (await status({ terminating: 0, startTime: expect.any(String) })).status.failed,
    ).toBeUndefined();
    await event('job-controller Normal Suspended: Job suspended');
    await event('job-controller Normal Resumed: Job resumed');
  });

  difference('resuming starts the deadline anew', async (scene) => {
    const { at, create, running, edit, condition, setStatus } = batch(scene);
    await create({ suspend: true, activeDeadlineSeconds: 600 });
    await condition('Suspended');
    await setStatus(Jobs, at, { startTime: timestamp(Date.now() - HOUR_MS) });
    await edit({ suspend: false });
    await running(1);
    const job = await condition('Suspended', { status: 'False' });
    expect(job.status.startTime).toBe(conditionOf(job, 'Suspended').lastTransitionTime);
  });

  scenario('a Job that another controller manages is left alone', async (scene) => {
    const { at, create, list } = batch(scene);
    await create({ managedBy: 'example.com/other' });
    await briefly(async () => expect(await list(Pods)).toEqual([]));
    expect((await scene.cluster.client.get(Jobs, at)).status).toEqual({});
  });

  scenario('a Job adopts an orphan, and releases a pod that is relabelled', async (scene) => {
    const { create, running, until, succeed, status } = batch(scene);
    const { client } = scene.cluster;
    const labels = { app: 'work' };
    const { metadata } = await client.create(Pods, {
      metadata: { namespace: scene.namespace, name: 'orphan', labels },
      spec: template().spec,
    });
    await running(1);
    await create({
      completions: 3,
      parallelism: 1,
      manualSelector: true,
      selector: { matchLabels: labels },
      template: template({}, { labels }),
    });
    await until(Pods, (pods) => expect(pods.map(isTracked)).toEqual([true]));
    await succeed({ metadata });
    await status({ succeeded: 1 });
    for (const pod of [{ metadata }, ...(await running(1))]) {
      await client.patch(Pods, pod.metadata, { metadata: { labels: null } });
      await scene.cluster.eventually(
        Pods,
        pod.metadata,
        (one) => !one.metadata.ownerReferences && !isTracked(one),
      );
    }
    await running(2);
  });

  scenario('no pod keeps the finalizer without a Job', async (scene) => {
    const { at, create, running, released } = batch(scene);
    const { client } = scene.cluster;
    await create({ parallelism: 2 });
    await running(2);
    await client.delete(Jobs, at, { propagationPolicy: 'Background' });
    const finalizers = [TRACKING, 'example.com/other'];
    await client.create(Pods, { metadata: { ...at, finalizers }, spec: template().spec });
    const left = (await released()).flatMap((pod) => pod.metadata.finalizers ?? []);
    expect(left).toEqual(['example.com/other']);
  });

  difference('a pod that appears after its Job has gone loses the finalizer', async (scene) => {
    const { at, released } = batch(scene);
    const owner = { apiVersion: 'batch/v1', kind: 'Job', name: 'gone', uid: 'x', controller: true };
    const metadata = { ...at, ownerReferences: [owner], finalizers: [TRACKING] };
    await scene.cluster.client.create(Pods, { metadata, spec: template().spec });
    await released();
  });

  scenario('a Job that is being deleted releases its pods and makes none', async (scene) => {
    const { at, create, running, released, fail, list } = batch(scene);
    await create();
    const [pod] = await running(1);
    await scene.cluster.client.delete(Jobs, at, { propagationPolicy: 'Foreground' });
    await released();
    await fail(pod);
    await briefly(async () => expect(await list(Pods)).toHaveLength(1));
  });

  scenario('refused pods make a warning, and come once they are allowed', async (scene) => {
    const { create, running, event } = batch(scene);
    const enforce = (level) =>
      scene.cluster.client.patch(
        Namespaces,
        { name: scene.namespace },
        { metadata: { labels: { 'pod-security.kubernetes.io/enforce': level } } },
      );
    await enforce('restricted');
    await create({ parallelism: 3 });
    await event(
      expect.stringMatching(/^job-controller Warning FailedCreate: Error creating: .*PodSecurity/),
    );
    await enforce(null);
    await running(3);
  });

  scenario(
    'a Job is deleted in the foreground when its time to live has run out',
    async (scene) => {
      const { at, create, running, succeed, condition, edit } = batch(scene);
      const read = () => scene.cluster.client.get(Jobs, at);
      await create({ ttlSecondsAfterFinished: 0 });
      const [pod] = await running(1);
      await edit({ ttlSecondsAfterFinished: 3600 });
      await succeed(pod);
      const endedAt = Date.parse(endOfJob(await condition('Complete')).lastTransitionTime);
      await edit({ ttlSecondsAfterFinished: 3 });
      await eventually(async () => isTerminating(await read()));
      const { deletionTimestamp, finalizers } = (await read()).metadata;
      expect(Date.parse(deletionTimestamp) - endedAt).toBeGreaterThanOrEqual(3000);
      expect(finalizers).toEqual(['foregroundDeletion']);
    },
  );
}
