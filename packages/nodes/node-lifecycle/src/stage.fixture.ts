import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { conditionOf, Leases, Nodes, Pods, timestamp } from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { eventually, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { nodeLifecycleController } from './controller.js';

const PERIOD_MS = 10_000;
const STATUS = { subresource: 'status', type: 'strategic' };
const LEASES = 'kube-node-lease';

/**
 * One cluster for a file, whose tests run in turn. Each gets the controller on a virtual clock behind
 * a fault proxy, and plays the kubelets. A node's zone is the first letter of its name.
 */
export function useStage() {
  let cluster, proxy, running;
  beforeAll(async () => {
    cluster = await startCluster();
    proxy = await cluster.proxy();
  });
  afterAll(() => cluster?.stop());
  afterEach(async () => {
    proxy.heal();
    await running?.stop();
    for (const kind of [Nodes, Leases, Pods]) {
      const { items } = await cluster.client.list(kind);
      const remove = ({ metadata }) =>
        cluster.client.delete(kind, metadata, { gracePeriodSeconds: 0 });
      await Promise.all(items.map(remove));
    }
  });

  return async (names, options = {}) => {
    const { client } = cluster;
    const clock = new VirtualClock();
    const living = new Set(names);
    const renewTime = () => new Date(clock.now()).toISOString().replace('Z', '000Z');
    const each = async (read) =>
      Object.fromEntries(
        (await client.list(Nodes)).items.map((node) => [node.metadata.name, read(node)]),
      );
    const stage = {
      ...{ cluster, client, clock, proxy, living },
      async start(more = {}) {
        const registry = (stage.registry = new Registry());
        const controller = nodeLifecycleController.with({ monitorPeriodMs: PERIOD_MS, ...options });
        const settings = { kubeconfig: proxy.kubeconfig, clock, registry, ...more };
        running = await cluster.run([controller], settings);
        await stage.idle();
      },
      stop: () => running.stop(),
      logs: () => running.logs.join('\n'),
      idle: () => eventually(() => running.manager.status().isIdle),
      notes: (name) =>
        running.manager
          .explain(Nodes, { name })
          .flatMap(({ notes }) => notes)
          .join(' '),
      renew: (name) =>
        client.patch(Leases, { namespace: LEASES, name }, { spec: { renewTime: renewTime() } }),
      /** Lets time pass, while the living nodes renew their Leases. */
      async pass(seconds, { waits = true } = {}) {
        for (let doneMs = 0; doneMs < seconds * 1000; doneMs += PERIOD_MS) {
          await Promise.all([...living].map(stage.renew));
          await clock.advance(PERIOD_MS);
          if (waits) await stage.idle();
        }
      },
      /** Posts a kubelet's status. */
      report(name, status) {
        const conditions = [{ type: 'Ready', status, lastHeartbeatTime: timestamp(clock.now()) }];
        return client.patch(Nodes, { name }, { status: { conditions } }, STATUS);
      },
      /** Has nodes report that they are not ready, and waits until the controller has seen it. */
      async fail(...failing) {
        await Promise.all(failing.map((name) => stage.report(name, 'False')));
        await eventually(async () => {
          const tainted = await stage.tainted('NoSchedule');
          return failing.every((name) => tainted.includes(name));
        });
        await stage.idle();
      },
      async unknown() {
        const readiness = await each((node) => conditionOf(node, 'Ready')?.status);
        return Object.keys(readiness).filter((name) => readiness[name] === 'Unknown');
      },
      async tainted(wanted = 'NoExecute') {
        const taints = await each(({ spec }) => spec.taints ?? []);
        return Object.keys(taints).filter((name) =>
          taints[name].some(({ effect }) => effect === wanted),
        );
      },
      taintsOf: async (name) =>
        (await client.get(Nodes, { name })).spec.taints
          ?.map(({ key, effect }) => `${key}:${effect}`)
          .sort() ?? [],
      /** Makes a ready pod, and returns a function that reads its readiness. */
      async pod(name, nodeName) {
        const at = { namespace: 'default', name };
        await client.create(Pods, {
          metadata: at,
          spec: { nodeName, containers: [{ name: 'c', image: 'c' }] },
        });
        await client.patch(
          Pods,
          at,
          { status: { conditions: [{ type: 'Ready', status: 'True' }] } },
          STATUS,
        );
        return async () => conditionOf(await client.get(Pods, at), 'Ready').status;
      },
    };
    await Promise.all(
      names.map(async (name) => {
        const labels = { 'topology.kubernetes.io/zone': name[0] };
        await client.create(Nodes, { metadata: { name, labels } });
        await stage.report(name, 'True');
        await client.create(Leases, {
          metadata: { namespace: LEASES, name },
          spec: { renewTime: renewTime() },
        });
      }),
    );
    return stage;
  };
}
