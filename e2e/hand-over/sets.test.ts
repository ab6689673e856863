import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import {
  ControllerRevisions,
  DaemonSets,
  PersistentVolumeClaims,
  Pods,
  StatefulSets,
} from '@kcm/core';
import { consistently, startCluster } from '@kcm/envtest';
import { launch } from '../app/program.fixture.js';
import { CLAIMED, daemonSets, statefulSets, uidsOf } from '../parity/sets.fixture.js';
import { template } from '../parity/workloads.fixture.js';

const GATE = '--feature-gates=MaxUnavailableStatefulSet=true';
const KINDS = [ControllerRevisions, DaemonSets, PersistentVolumeClaims, Pods, StatefulSets];

let cluster, manager;

beforeAll(async () => {
  cluster = await startCluster({ nodes: 1, apiserverFlags: [GATE] });
});
afterAll(() => cluster?.stop());

async function handOverTo(implementation) {
  if (manager?.implementation === implementation) return;
  await manager?.stop();
  const controllers = ['statefulset-controller', 'daemonset-controller'];
  manager = { implementation, ...launch(cluster, { implementation, controllers, flags: [GATE] }) };
}

const scene = async (kind) => kind({ cluster, namespace: await cluster.namespace() });

/** Whatever JavaScript would put in another order, escape differently, round or leave out. */
function awkward({ metadata, spec }) {
  const annotations = {
    10: 'a',
    9: '<b>&\u2028\u2029\b\f\u0001é😀',
    'a.io/B': '',
    'a.io/a': '"\\',
  };
  const claim = {
    ...CLAIMED.volumeClaimTemplates[0].spec,
    dataSource: { kind: 'PersistentVolumeClaim', name: 'seed' },
  };
  const volumes = [
    { name: 'none', projected: {} },
    { name: 'copy', ephemeral: { volumeClaimTemplate: { spec: claim } } },
  ];
  return {
    metadata: { ...metadata, annotations },
    spec: { ...spec, volumes, terminationGracePeriodSeconds: 2n ** 53n + 1n },
  };
}

async function versionsIn(scenes) {
  const lists = await Promise.all(scenes.flatMap(({ list }) => KINDS.map(list)));
  return lists
    .flat()
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name} ${metadata.resourceVersion}`);
}

describe.each([
  ['go', 'ours'],
  ['ours', 'go'],
])('from %s to %s', (first, second) => {
  let settled, before, twin, ordered, several, shrinking, replacing, surging;
  const releases = [];

  async function settle() {
    const [stateful, daemon, partitioned] = (settled = await Promise.all(
      [statefulSets, daemonSets, statefulSets].map(scene),
    ));
    const persistentVolumeClaimRetentionPolicy = { whenDeleted: 'Delete' };
    await Promise.all([
      stateful.deploy({
        ...CLAIMED,
        replicas: 2,
        persistentVolumeClaimRetentionPolicy,
        template: awkward(template()),
      }),
      daemon.deploy('ab', { template: awkward(daemon.podTemplate()) }),
      partitioned.deploy({ replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } }),
    ]);
    await partitioned.setImage('app:2');
    await partitioned.statusIs({ currentReplicas: 1, updatedReplicas: 1, availableReplicas: 2 });
  }

  /** Leaves an update stuck at its first pods. */
  async function begin(kind, ...spec) {
    const set = await scene(kind);
    await set.deploy(...spec);
    releases.push(set.hold('ready', 'app:2'));
    await set.setImage('app:2');
    return set;
  }

  async function beginScaleDown() {
    const set = await scene(statefulSets);
    await set.deploy({
      ...CLAIMED,
      persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
    });
    releases.push(set.hold('finish'));
    await set.change({ replicas: 1 });
    await set.versions.are({ 0: '1', 1: '1', 2: '1-' });
    return set;
  }

  const expectMidChange = () =>
    Promise.all([
      ordered.versions.stay({ 0: '1', 1: '1', 2: '2' }),
      several.versions.stay({ 0: '1', 1: '1', 2: '1', 3: '2', 4: '2' }),
      shrinking.owners.stay({ 0: '', 1: 'web-1', 2: 'web-2' }),
      replacing.spread.stay(['1', '1', '2']),
      surging.spread.stay(['1', '1', '1,2']),
    ]);

  beforeAll(async () => {
    await handOverTo(first);
    [ordered, several, shrinking, replacing, surging] = await Promise.all([
      begin(statefulSets, {}),
      begin(statefulSets, {
        replicas: 5,
        podManagementPolicy: 'Parallel',
        updateStrategy: { rollingUpdate: { maxUnavailable: '50%' } },
      }),
      beginScaleDown(),
      begin(daemonSets, 'abc'),
      begin(daemonSets, 'abc', {
        updateStrategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      }),
      settle(),
    ]);
    await expectMidChange();
    before = await versionsIn(settled);
    await handOverTo(second);
    // Both controllers are at work once each has dealt with a new set.
    [twin] = await Promise.all([
      (await scene(statefulSets)).deploy({ replicas: 1, template: awkward(template()) }),
      (await scene(daemonSets)).deploy('a'),
    ]);
  });

  it('changes nothing that is settled', () =>
    consistently(async () => expect(await versionsIn(settled)).toEqual(before)));

  it('finishes what is under way, with no new revision and no second restart', async () => {
    await expectMidChange();
    const updating = [ordered, several, replacing, surging];
    const updated = async () =>
      uidsOf(
        (await Promise.all(updating.map(({ pods }) => pods())))
          .flat()
          .filter(({ spec }) => spec.containers[0].image === 'app:2'),
      );
    const early = await updated();
    for (const release of releases) release();
    await Promise.all([...updating, shrinking].map((set) => set.settled()));
    expect(await updated()).toEqual(expect.arrayContaining(early));
    await Promise.all(updating.map((set) => set.historyIs({ 'app:1': 1, 'app:2': 2 })));
  });

  it("gives a StatefulSet's revision the same name", () =>
    settled[0].statusIs({ updateRevision: twin.status.updateRevision }));
});
