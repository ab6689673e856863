import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { conditionOf, Events, isTerminating, Nodes, Pods, timestamp } from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { taintEvictionController } from './controller.js';

let cluster;
beforeAll(async () => (cluster = await startCluster()));
afterAll(() => cluster?.stop());

/** A node with one pod, and the controller on a virtual clock behind a fault proxy. No kubelet ends the pod. */
const scene = (tolerationSeconds, body) => async () => {
  const { client } = cluster;
  const name = await cluster.namespace();
  const at = { namespace: name, name: 'web' };
  const [proxy, clock, registry] = [await cluster.proxy(), new VirtualClock(), new Registry()];
  const tolerations = [{ key: 'a', operator: 'Exists', effect: 'NoExecute', tolerationSeconds }];
  await client.create(Nodes, { metadata: { name } });
  const { spec } = await client.create(Pods, {
    metadata: at,
    spec: { nodeName: name, tolerations, containers: [{ name: 'c', image: 'c' }] },
  });
  let running;
  const isEvicted = async () => isTerminating(await client.get(Pods, at));
  const s = {
    ...{ client, proxy, clock, registry, at, name },
    async start(more) {
      const settings = { kubeconfig: proxy.kubeconfig, clock, registry, ...more };
      running = await cluster.run([taintEvictionController], settings);
      await s.idle();
    },
    stop: () => running.stop(),
    idle: () => eventually(() => running.manager.status().isIdle),
    explanation: () => running.manager.explain(Pods, at)[0],
    dueIn: (seconds) =>
      eventually(() => expect(s.explanation().dueInMs).toBe(seconds && seconds * 1000)),
    async pass(seconds) {
      await clock.advance(seconds * 1000);
      await s.idle();
    },
    taint(timeAdded = timestamp(clock.now())) {
      const taints = [{ key: 'a', effect: 'NoExecute', timeAdded }];
      return client.patch(Nodes, { name }, { spec: { taints } });
    },
    untaint: () => client.patch(Nodes, { name }, { spec: { taints: null } }),
    tolerate(seconds) {
      const edited = spec.tolerations.with(0, { ...tolerations[0], tolerationSeconds: seconds });
      return client.patch(Pods, at, { spec: { tolerations: edited } });
    },
    goes: () => eventually(isEvicted),
    stays: () => consistently(async () => !(await isEvicted()), { forMs: 200 }),
  };
  try {
    await body(s);
  } finally {
    proxy.heal();
    await running?.stop();
    await client.delete(Pods, at, { gracePeriodSeconds: 0 });
    await client.delete(Nodes, { name });
  }
};

it(
  'counts from when it saw the taint, whatever time the taint claims',
  scene(300, async (s) => {
    await s.start();
    await s.taint('2001-01-01T00:00:00Z');
    await s.dueIn(300);
    expect(s.explanation().notes).toEqual([
      'Its node has the taint a:NoExecute, which it tolerates for 5m0s.',
    ]);
    await s.pass(299);
    await s.stays();
    await s.pass(1);
    await s.goes();
    await s.idle();
    expect(await s.registry.metrics()).toContain('taint_eviction_controller_pod_deletions_total 1');
  }),
);

it(
  'starts again when a taint goes and returns, and follows an edited toleration',
  scene(300, async (s) => {
    await s.start();
    await s.taint();
    await s.dueIn(300);
    await s.pass(200);
    await s.untaint();
    await s.taint();
    await s.dueIn(300);
    await s.pass(200);
    await s.tolerate(1000);
    await s.dueIn(800);
    await s.client.delete(Nodes, { name: s.name });
    await s.dueIn(undefined);
    await s.stays();
  }),
);

it(
  'carries a count over a restart',
  scene(300, async (s) => {
    await s.start();
    await s.pass(600);
    await s.taint();
    await s.dueIn(300);
    await s.pass(200);
    await s.stop();
    await s.start();
    await s.pass(99);
    await s.stays();
    await s.pass(2);
    await s.goes();
  }),
);

it.each([
  ['the taint has gone', 'nodes', (s) => s.untaint()],
  ['the toleration has grown', 'pods', (s) => s.tolerate(1000)],
])('calls an eviction off when %s behind a lagging cache', (_name, resource, change) =>
  scene(300, async (s) => {
    await s.start();
    await s.taint();
    await s.dueIn(300);
    s.proxy.inject({ verb: 'watch', resource }, { type: 'hold' });
    await change(s);
    await s.pass(300);
    expect(s.explanation().notes.at(-1)).toContain('A live read shows');
    expect(conditionOf(await s.client.get(Pods, s.at), 'DisruptionTarget')).toBeUndefined();
    await s.stays();
  })(),
);

it(
  'gives the taint of a node that is ready again a grace period to go, and wakes a stalled cache',
  scene(300, async (s) => {
    const { client, clock, name, proxy } = s;
    await s.start({ catchUpMs: 200 });
    const key = 'node.kubernetes.io/unreachable';
    const taints = [{ key, effect: 'NoExecute', timeAdded: timestamp(clock.now()) }];
    await client.patch(Nodes, { name }, { spec: { taints } });
    await s.dueIn(300);
    await s.pass(290);
    proxy.inject({ verb: 'watch', resource: 'nodes' }, { type: 'hold' });
    const lists = () => proxy.matching({ verb: 'list', resource: 'nodes' }).length;
    const before = lists();
    const ready = { type: 'Ready', status: 'True', lastTransitionTime: timestamp(clock.now()) };
    await client.patch(
      Nodes,
      { name },
      { status: { conditions: [ready] } },
      { subresource: 'status' },
    );
    await clock.advance(10_000);
    await eventually(async () => (await clock.advance(500), lists() > before));
    await s.idle();
    await s.stays();
    await s.pass(60);
    await s.goes();
  }),
);

it(
  'keeps a pod that tolerates a taint for as long as can be written',
  scene(2n ** 63n - 1n, async (s) => {
    await s.start();
    await s.taint();
    await eventually(() => expect(s.explanation().notes[0]).toContain('which it tolerates for'));
    await s.pass(3600);
    expect(s.explanation().dueInMs).toBeGreaterThan(2 ** 53);
  }),
);

it.each([
  ['delete', { verb: 'delete' }],
  ['mark', { verb: 'patch', resource: 'pods' }],
  ['live read', { verb: 'get', resource: 'nodes' }],
])('keeps trying while its %s is refused', (name, match) =>
  scene(0, async (s) => {
    await s.start();
    const refusal = s.proxy.inject(match, { type: 'refuse', code: 403 });
    await s.taint();
    await eventually(async () => {
      for (let round = 0; round < 13; round++) await s.pass(60);
      return refusal.hits > 12;
    });
    await s.stays();
    if (name !== 'live read') {
      await eventually(async () => {
        const { items } = await s.client.list(Events, s.at);
        return items.some(({ reason }) => reason === 'FailedEviction');
      });
    }
    refusal();
    await s.pass(60);
    await s.goes();
    const marks = s.proxy.matching({ verb: 'patch', resource: 'pods' });
    expect(marks.filter(({ code }) => code === 200)).toHaveLength(1);
  })(),
);

it(
  'only reports an eviction in a dry run',
  scene(0, async (s) => {
    await s.taint();
    const planned = [];
    await s.start({ dryRun: ({ verb }) => planned.push(verb) });
    expect(planned).toEqual(['patch', 'delete']);
    await s.stays();
  }),
);
