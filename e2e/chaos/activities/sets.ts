import { DaemonSets, StatefulSets } from '@kcm/core';
import { STORAGE, templateOf } from './manifests.js';
import { namespace, type Activity, type User } from './user.js';

/** Rolls and scales a set that keeps its claims and one that gives them up, and remakes the first. */
export function statefulsets(user: User): Activity {
  const { client, note, random } = user.setting;
  const sets = [
    { name: 'retaining', policy: 'Retain', order: 'OrderedReady', replicas: 2, version: 0 },
    { name: 'deleting', policy: 'Delete', order: 'Parallel', replicas: 2, version: 0 },
  ];
  const set = () => random.pick(sets);

  function apply(one: (typeof sets)[number], changes: object = {}): Promise<void> {
    note(`apply ${one.name} ${JSON.stringify(changes)}`);
    const { name, policy, order, replicas, version } = Object.assign(one, changes);
    const { accessModes, size } = STORAGE;
    const claim = { accessModes, storageClassName: 'envtest', resources: { requests: size } };
    return user.apply(StatefulSets, {
      metadata: { namespace, name },
      spec: {
        replicas,
        serviceName: name,
        revisionHistoryLimit: 1,
        podManagementPolicy: order,
        persistentVolumeClaimRetentionPolicy: { whenDeleted: policy, whenScaled: policy },
        selector: { matchLabels: { app: name } },
        template: templateOf(name, version),
        volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
      },
    });
  }

  async function remake(one: (typeof sets)[number]): Promise<void> {
    const stored = await client.get(StatefulSets, { namespace, name: one.name });
    if (stored) await user.delete(StatefulSets, stored);
    await apply(one);
  }

  const scale = () => apply(set(), { replicas: random.between(1, 3) });
  return {
    async populate() {
      for (const one of sets) await apply(one);
    },
    steps: [
      scale,
      () => apply(set(), { version: random.between(0, 3) }),
      () => (random.between(0, 3) === 0 ? remake(sets[0]!) : user.deleteReadyPod(set().name)),
    ],
    races: ['pods', 'persistentvolumeclaims', 'statefulsets'].map((resource) => ({
      resource,
      step: scale,
    })),
  };
}

/** Rolls a DaemonSet that surges and one that does not, and deletes their pods. */
export function daemonsets(user: User): Activity {
  const { note, random } = user.setting;
  const names = ['agent', 'surging-agent'];

  function apply(name: string, version: number): Promise<void> {
    note(`apply ${name} at version ${version}`);
    const maxSurge = Number(name !== 'agent');
    return user.apply(DaemonSets, {
      metadata: { namespace, name },
      spec: {
        revisionHistoryLimit: 1,
        updateStrategy: { rollingUpdate: { maxSurge, maxUnavailable: 1 - maxSurge } },
        selector: { matchLabels: { app: name } },
        template: templateOf(name, version, { tolerations: [] }),
      },
    });
  }

  const roll = () => apply(random.pick(names), random.between(0, 3));
  return {
    async populate() {
      for (const name of names) await apply(name, 0);
    },
    steps: [roll, () => user.deleteReadyPod(random.pick(names))],
    races: [{ resource: 'pods', step: roll }],
  };
}
