import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { conditionOf, Leases } from '@kcm/core';
import { simulateMetrics, simulateStorage, startCluster } from '@kcm/envtest';
import { BESIDE_GO } from '@kcm/kube-controller-manager';
import { isWrite, launch, runProgram } from '../app/program.fixture.js';
import { autoscale, settleAutoscalers } from './autoscalers.fixture.js';
import { settleDeployments } from './deployments.fixture.js';
import { settleServices } from './services.fixture.js';
import { BUSY, expectUnchanged, quiet } from './snapshot.fixture.js';
import { startRecreate, startRollingUpdate, startVolumeMove } from './under-way.fixture.js';
import { settleVolumes } from './volumes.fixture.js';

const LEASE = { namespace: 'kube-system', name: 'kube-controller-manager' };
const SETTINGS = [
  '--max-endpoints-per-slice=3',
  '--horizontal-pod-autoscaler-sync-period=1s',
  '--horizontal-pod-autoscaler-downscale-stabilization=1s',
];
// Long enough that a loaded machine never costs a leader its Lease.
const ELECTION = [
  '--leader-elect',
  '--leader-elect-lease-duration=1h',
  '--leader-elect-renew-deadline=30m',
  '--leader-elect-retry-period=1s',
];
/** Longer than an autoscaler's period and window together, and than any batching of writes. */
const QUIET_MS = 3000;
const SAYS = {
  go: { standingBy: /attempting to acquire/i, leading: /successfully acquired lease/i },
  ours: { standingBy: 'Standing by', leading: 'Controllers started' },
};

let cluster, storage, leader;

beforeAll(async () => {
  cluster = await startCluster({
    nodes: 3,
    audit: true,
    admission: ['StorageObjectInUseProtection'],
  });
  [storage] = await Promise.all([simulateStorage(cluster), simulateMetrics(cluster)]);
});
afterAll(() => cluster?.stop());

function candidate(implementation) {
  const flags = [...SETTINGS, ...ELECTION];
  return { implementation, ...launch(cluster, { implementation, controllers: BESIDE_GO, flags }) };
}

async function handOverTo(successor) {
  await leader?.stop();
  if (leader?.implementation === 'go') {
    // Go leaves without releasing the Lease. This stands for the hour that it has yet to run.
    await cluster.client.patch(Leases, LEASE, { spec: { leaseDurationSeconds: 1 } });
  }
  leader = successor;
  await leader.says(SAYS[leader.implementation].leading);
}

/** Hides what Go changes at every start, even when it takes over from itself. */
function withoutGosRestart(key, object) {
  const { metadata, status } = object;
  const unversioned = { ...metadata, resourceVersion: undefined, managedFields: undefined };
  // It lists a node's volumes in a random order.
  if (key.startsWith('nodes ')) {
    const volumesAttached = status.volumesAttached?.map((one) => JSON.stringify(one)).sort();
    return { ...object, metadata: unversioned, status: { ...status, volumesAttached } };
  }
  // It reports ScaleDownStabilized for one window, and then what was there before.
  if (key.startsWith('horizontalpodautoscalers idle-')) {
    const conditions = status.conditions.map((one) => ({ ...one, lastTransitionTime: undefined }));
    return { ...object, metadata: unversioned, status: { ...status, conditions } };
  }
  // It deals the endpoints of a Service without ports out anew among its slices.
  if (/^endpointslices .*\/portless-/.test(key)) return metadata.uid;
  // It may drop hints before it has weighed the zones.
  if (/^endpointslices .*\/auto-/.test(key)) {
    return object.endpoints
      .map(({ addresses, conditions }) => [...addresses, conditions.ready])
      .sort();
  }
  return object;
}

/** Go reports nothing but the refusal on a Deployment whose first ReplicaSet is refused. We add the rest. */
function withoutUnreportedStatus(key, object) {
  if (!key.startsWith('deployments refused-replicaset-')) return object;
  return [object.metadata.annotations, object.spec, conditionOf(object, 'Progressing')];
}

describe.each([
  ['go', 'ours'],
  ['ours', 'go'],
])('from %s to %s over the shared Lease', (first, second) => {
  let settled, dryRun, earlier, finishRollingUpdate, finishRecreate, finishVolumeMove;

  beforeAll(async () => {
    if (leader?.implementation !== first) await handOverTo(candidate(first));
    await Promise.all([
      settleDeployments(cluster),
      settleServices(cluster),
      settleVolumes(cluster, storage),
      settleAutoscalers(cluster),
    ]);
    settled = await quiet(cluster, QUIET_MS);
    dryRun = await runProgram(
      `--kubeconfig=${cluster.kubeconfig}`,
      `--controllers=${BESIDE_GO.join()}`,
      '--dry-run',
      '--once',
      '--once-timeout=1m',
      ...SETTINGS,
    );

    earlier = (await cluster.requests()).length;
    const standby = candidate(second);
    [finishRecreate, finishVolumeMove] = await Promise.all([
      startRecreate(cluster),
      startVolumeMove(cluster, storage),
      standby.says(SAYS[second].standingBy),
    ]);
    finishRollingUpdate = await startRollingUpdate(cluster);
    await handOverTo(standby);
    // Work that only the successor can have done shows that its controllers are running.
    await autoscale(cluster, BUSY);
  }, 400_000);

  it('a dry run beforehand reports only the work that quota refuses', () => {
    const changes = dryRun.stdout.split('\n\n').filter((change) => change.includes(' would '));
    expect(changes.filter((change) => !/ would \w+ \S+ refused-/.test(change))).toEqual([]);
    expect(dryRun.status).toBe(2);
  });

  it('a rolling update goes on, within its limits and with no pod made twice', () =>
    finishRollingUpdate());

  it('a Recreate rollout still waits for the old pods', () => finishRecreate());

  it('a volume still waits to be unmounted, and then moves', () => finishVolumeMove());

  it('no settled object changes, and no pod restarts', async () => {
    const now = await quiet(cluster, QUIET_MS);
    expectUnchanged(settled, now, second === 'go' ? withoutGosRestart : withoutUnreportedStatus);
    expect(leader.output()).not.toMatch(/forbidden: User|has not declared the permission/);
  });

  if (second === 'ours') {
    it('nothing is written to a settled namespace but events and what quota refuses', async () => {
      const writes = (await cluster.requests())
        .slice(earlier)
        .filter((one) => isWrite(one) && one.userAgent.startsWith('kube-controller-manager-ts'))
        .filter(
          ({ namespace = BUSY }) => namespace !== 'kube-system' && !namespace.startsWith(BUSY),
        )
        .filter(({ resource }) => resource !== 'events')
        .filter(
          ({ namespace, subresource }) =>
            !(namespace.startsWith('refused-replicaset-') && subresource === 'status'),
        )
        .map(({ verb, resource, code }) => `${verb} ${resource}: ${code}`);
      expect(new Set(writes)).toEqual(new Set(['create pods: 403', 'create replicasets: 403']));
    });
  }
});
