import {
  Deployments,
  HorizontalPodAutoscalers,
  isReady,
  isTerminating,
  Namespaces,
  pause,
  Pods,
  Services,
} from '@kcm/core';
import { LOAD_ANNOTATION } from '@kcm/envtest';
import { deploy, ROLLING, type App } from './manifests.js';
import { namespace, POLICIES, type Activity, type Policy, type User } from './user.js';

/** It is only ever rolled, so nothing but a controller or a node's death can take it below its minimum. */
export const STEADY = 'steady';

/** Rolls, scales and replaces Deployments with their Services, and disturbs their pods. */
export function deployments(user: User): Activity {
  const { client, random } = user.setting;
  const steady: App = { ...ROLLING, name: STEADY, replicas: 4, maxUnavailable: 1 };
  const apps = [newApp(user), newApp(user)];
  const app = () => random.pick(apps);

  /** An app deleted with orphaning keeps its name, and adopts its ReplicaSets at its next change. */
  async function replace(index: number, policy: Policy): Promise<void> {
    const [old, next] = [apps[index]!, newApp(user)];
    const at = { namespace, name: old.name };
    const deployment = await client.get(Deployments, at);
    if (!deployment?.status?.observedGeneration || isTerminating(deployment)) {
      return deploy(user, old);
    }
    await user.delete(Deployments, deployment, policy);
    if (policy === 'Orphan') return;
    apps[index] = next;
    await client.delete(Services, at);
    await deploy(user, next);
  }

  return {
    async populate() {
      for (const one of [steady, ...apps]) await deploy(user, one);
    },
    steps: [
      () => deploy(user, steady, { version: random.between(0, 3) }),
      () => deploy(user, steady, { port: random.between(8080, 8089) }),
      () => deploy(user, app(), { version: random.between(0, 3) }),
      () => deploy(user, app(), { replicas: random.between(0, 5) }),
      () => replace(random.between(0, apps.length - 1), random.pick(POLICIES)),
      () => user.deleteReadyPod(app().name),
      () => flap(user, app()),
    ],
    races: [{ resource: 'pods', step: () => deploy(user, app(), { replicas: 5 }) }],
  };
}

function newApp(user: User): App {
  const { random } = user.setting;
  const maxSurge = random.between(0, 2);
  const maxUnavailable = random.between(maxSurge === 0 ? 1 : 0, 2);
  return { ...ROLLING, name: user.name('app'), replicas: 3, maxSurge, maxUnavailable };
}

async function flap(user: User, { name }: App): Promise<void> {
  const { client, clock, note } = user.setting;
  const pod = (await user.list(Pods, name)).find(isReady);
  if (!pod) return;
  note(`make ${pod.metadata.name} unready for a moment`);
  const report = async (status: string) => {
    const live = await client.get(Pods, pod.metadata);
    const conditions = live?.status?.conditions?.map((one) =>
      one.type === 'Ready' ? { ...one, status } : one,
    );
    const patch = { status: { conditions } };
    if (live) await client.patch(Pods, live.metadata, patch, { subresource: 'status' });
  };
  // A pod that stayed unready would keep the cluster from converging.
  for (const status of ['False', 'True']) {
    for (let tries = 0; tries < 200; tries++) {
      if (
        await report(status).then(
          () => true,
          () => false,
        )
      )
        break;
      await pause(clock, 300);
    }
  }
}

/** Changes the load on a Deployment whose autoscaler asks for one pod for each CPU. */
export function autoscaler(user: User): Activity {
  const { client, note, random } = user.setting;
  const name = 'scaled';
  const load = (cpus: number) => {
    note(`load ${name} with ${cpus} CPUs`);
    const metadata = { annotations: { [LOAD_ANNOTATION]: `cpu=${cpus}` } };
    return client.patch(Deployments, { namespace, name }, { metadata });
  };
  const target = { type: 'AverageValue', averageValue: '1' };
  return {
    async populate() {
      await deploy(user, { ...ROLLING, name });
      await load(1);
      await user.create(HorizontalPodAutoscalers, {
        metadata: { namespace, name },
        spec: {
          scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
          maxReplicas: 4,
          metrics: [{ type: 'Resource', resource: { name: 'cpu', target } }],
          behavior: { scaleDown: { stabilizationWindowSeconds: 0 } },
        },
      });
    },
    steps: [() => load(random.between(1, 4))],
  };
}

/** Replaces a namespace that has an app in it. */
export function tenants(user: User): Activity {
  async function replace(): Promise<void> {
    for (const old of await user.list(Namespaces, 'tenant')) await user.delete(Namespaces, old);
    const name = user.name('tenant');
    await user.create(Namespaces, { metadata: { name, labels: { app: 'tenant' } } });
    await deploy(user, { ...ROLLING, name: 'guest', replicas: 1 }, {}, name);
  }
  return { steps: [replace] };
}
