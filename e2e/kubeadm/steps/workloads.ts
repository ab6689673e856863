import assert from 'node:assert/strict';
import type { Cluster } from '../cluster/cluster.js';
import { whileServing } from '../cluster/requests.js';
import { until } from '../cluster/until.js';

export async function deploymentRolls(cluster: Cluster): Promise<void> {
  await cluster.wait('serviceaccount/default', 'jsonpath={.metadata.name}');
  await cluster.apply('web');
  await cluster.rolledOut('deployment/web');
  await whileServing(cluster, 'v2', async () => {
    await cluster.kubectl('set env deployment/web VERSION=v2');
    await webSettles(cluster);
  });
}

/** Waits until the rollout is done and the last old pod has gone. */
export async function webSettles(cluster: Cluster): Promise<void> {
  await cluster.rolledOut('deployment/web');
  await until(async () => {
    assert.equal((await cluster.pods('--selector=app=web')).length, 3);
  });
}

export async function statefulSetKeepsData(cluster: Cluster): Promise<void> {
  const uids: string[] = [];
  const holdsEveryPodsUid = async (): Promise<void> => {
    await cluster.rolledOut('statefulset/store');
    await cluster.wait('pod/store-0', 'condition=Ready');
    uids.push(await cluster.field('pod/store-0', '.metadata.uid'));
    await until(async () => {
      assert.equal(await cluster.kubectl('exec store-0 -- cat /data/pods'), `${uids.join('\n')}\n`);
    });
  };
  await cluster.controlPlane.run(['mkdir', '-p', '/opt/disk']);
  await cluster.apply('store');
  await holdsEveryPodsUid();
  await cluster.kubectl('delete pod/store-0');
  await holdsEveryPodsUid();
  await cluster.kubectl('rollout restart statefulset/store');
  await holdsEveryPodsUid();
  assert.equal(await cluster.field('pvc/data-store-0', '.spec.volumeName'), 'disk');
}

export async function jobsFinish(cluster: Cluster): Promise<void> {
  await cluster.apply('jobs');
  await cluster.wait('job/indexed', 'condition=Complete');
  assert.equal(await cluster.field('job/indexed', '.status.completedIndexes'), '0-2');
  const printed = await cluster.kubectl('logs --selector=job-name=indexed');
  assert.deepEqual(printed.trim().split('\n').sort(), ['0', '1', '2']);

  for (const [job, reason] of [
    ['job/fatal-exit-code', 'PodFailurePolicy'],
    ['job/crash-loop', 'BackoffLimitExceeded'],
    ['job/too-slow', 'DeadlineExceeded'],
  ] as const) {
    await cluster.wait(job, 'condition=Failed');
    assert.equal(
      await cluster.field(job, '.status.conditions[?(@.type=="Failed")].reason'),
      reason,
    );
    assert.equal(await cluster.field(job, '.status.failed'), '1');
  }

  await cluster.wait('cronjob/minutely', 'jsonpath={.status.lastSuccessfulTime}');
  // The garbage collector takes the CronJob's Jobs, and no pod may be left with a finalizer.
  await cluster.kubectl('delete cronjob/minutely job/indexed job/fatal-exit-code');
  await until(async () => {
    assert.equal(await cluster.kubectl('get pods --selector=job-name --output=name'), '');
  });
}

export async function quotaRefuses(cluster: Cluster): Promise<void> {
  const run = (name: string): Promise<string> =>
    cluster.kubectl(
      `run ${name} -n limited --image=registry.invalid/busybox:1 --restart=Never -- sh -c`,
      'trap exit TERM; until [ -e /tmp/stop ]; do sleep 1; done',
    );
  await cluster.apply('quota');
  await cluster.wait('resourcequota/one-pod -n limited', 'jsonpath={.status.used.pods}=0');
  await cluster.wait('serviceaccount/default -n limited', 'jsonpath={.metadata.name}');
  await run('first');
  await cluster.wait('pod/first -n limited', 'condition=Ready');
  await assert.rejects(run('second'), /exceeded quota: one-pod/);

  // Only the manager gives back the charge for a pod that has ended.
  await cluster.kubectl('exec first -n limited -- touch /tmp/stop');
  await cluster.wait('resourcequota/one-pod -n limited', 'jsonpath={.status.used.pods}=0');
  await run('second');
  await cluster.kubectl('delete namespace/limited --wait=false');
  await cluster.wait('namespace/limited', 'delete');
}
