import {
  ConfigMaps,
  Deployments,
  isReady,
  Namespaces,
  PodDisruptionBudgets,
  Pods,
  ResourceQuotas,
} from '@kcm/core';
import { deploymentOf, ROLLING } from './manifests.js';
import { namespace, type Activity, type User } from './user.js';

/** Asks to evict more pods than a disruption budget allows. */
export function budget(user: User): Activity {
  const { client, note } = user.setting;
  const name = 'guarded';
  const metadata = { namespace, name };

  async function drain(): Promise<void> {
    for (const pod of (await user.list(Pods, name)).filter(isReady).slice(0, 2)) {
      note(`evict ${pod.metadata.name}`);
      user.deleted.add(pod.metadata.uid);
      await client.postSubresource(Pods, pod.metadata, 'eviction', {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { namespace, name: pod.metadata.name },
      });
    }
  }

  return {
    async populate() {
      await user.create(Deployments, deploymentOf({ ...ROLLING, name, replicas: 3 }));
      const spec = { minAvailable: 2, selector: { matchLabels: { app: name } } };
      await user.create(PodDisruptionBudgets, { metadata, spec });
    },
    steps: [drain],
    races: ['pods', 'poddisruptionbudgets'].map((resource) => ({ resource, step: drain })),
  };
}

/** Makes more ConfigMaps than a quota allows, and scales a Deployment up to the quota of pods. */
export function quota(user: User): Activity {
  const { random } = user.setting;
  const limited = 'limited';
  const app = { ...ROLLING, name: 'tenant' };
  const scale = (replicas: number) =>
    user.apply(Deployments, deploymentOf({ ...app, replicas }, limited));

  async function fill(): Promise<void> {
    for (let made = 0; made < 3; made++) {
      const labels = { app: 'setting' };
      await user.create(ConfigMaps, {
        metadata: { namespace: limited, name: user.name('setting'), labels },
      });
    }
  }

  async function free(): Promise<void> {
    const settings = await user.list(ConfigMaps, 'setting', limited);
    for (const one of settings.slice(0, 2)) await user.delete(ConfigMaps, one);
  }

  return {
    async populate() {
      await user.create(Namespaces, { metadata: { name: limited } });
      await user.create(ResourceQuotas, {
        metadata: { namespace: limited, name: limited },
        spec: { hard: { 'count/configmaps': '4', 'count/pods': '3' } },
      });
      await scale(1);
    },
    steps: [() => free().then(fill), free, () => scale(random.between(0, 3))],
    races: [
      { resource: 'configmaps', step: fill },
      { resource: 'resourcequotas', step: () => free().then(fill) },
    ],
  };
}
