import { describe, expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import {
  adoptable,
  allow,
  claim,
  ConfigMaps,
  controllerOf,
  defineController,
  Deployments,
  Events,
  Pods,
  ReplicaSets,
  Secrets,
  stringifyJson,
} from '../index.js';
import { everything, gate, useCluster } from '../rig.fixture.js';
import { keeper, secretsIn, wanting } from './keeper.fixture.js';

const { scene } = useCluster();
const CREATE = { verb: 'create', resource: 'secrets' };
const WATCH = { verb: 'watch', resource: 'secrets' };

/** Runs `work` on each reconcile of a ConfigMap in the namespace. */
function on(namespace, work, more = {}) {
  return defineController({
    name: 'tester',
    for: ConfigMaps,
    permissions: everything,
    reconcile: (map, context) =>
      map.metadata.namespace === namespace ? work(map, context) : undefined,
    ...more,
  });
}

async function settlesAt(count, { client, namespace }, manager) {
  await eventually(async () => {
    expect(manager.explain(ConfigMaps, { namespace, name: 'a' })[0]).toMatchObject({
      state: 'idle',
      notes: [`It has ${count} of ${count}.`],
    });
    expect(await secretsIn(client, namespace)).toHaveLength(count);
  });
}

describe('a reconcile sees its own earlier writes', () => {
  it.concurrent(
    'parks the key, and not a worker, while the watch lags',
    scene(async (s) => {
      const { client, namespace, proxy } = s;
      const { manager } = await s.run(
        [keeper(namespace, { options: { workers: { default: 1 } } })],
        { catchUpMs: 600_000 },
      );
      const release = proxy.inject(WATCH, { type: 'hold' });
      await wanting(client, namespace, 2);
      await eventually(
        () => manager.explain(ConfigMaps, { namespace, name: 'a' })[0].state === 'parked',
      );
      await wanting(client, namespace, 3);
      await wanting(client, namespace, 1, 'b');
      await eventually(async () => (await secretsIn(client, namespace)).length === 3);
      await consistently(() => proxy.matching(CREATE).length === 3);
      release();
      await eventually(async () => (await secretsIn(client, namespace)).length === 4);
      expect(proxy.matching(CREATE)).toHaveLength(4);
    }),
  );

  it.concurrent(
    'lists again when the watch never catches up',
    scene(async (s) => {
      const { manager } = await s.run([keeper(s.namespace)], { catchUpMs: 200 });
      s.proxy.inject(WATCH, { type: 'hold' });
      await wanting(s.client, s.namespace, 2);
      await settlesAt(2, s, manager);
      expect(s.proxy.matching(CREATE)).toHaveLength(2);
    }),
  );

  it.concurrent(
    'names a stale watch in health until a list has made up for it',
    scene(async (s) => {
      const { manager } = await s.run([keeper(s.namespace)], { catchUpMs: 200 });
      s.proxy.inject(WATCH, { type: 'hold' });
      const allowList = s.proxy.inject({ verb: 'list', resource: 'secrets' }, { type: 'stall' });
      await wanting(s.client, s.namespace, 1);
      await eventually(() => allowList.hits > 0);
      expect(manager.status().problems).toEqual([
        { source: 'secrets', message: expect.stringContaining('stale'), restartHelps: false },
      ]);
      allowList();
      await settlesAt(1, s, manager);
      expect(manager.status().problems).toEqual([]);
    }),
  );

  it.concurrent(
    'deletes no more while its deletes are not in the cache',
    scene(async (s) => {
      const { manager } = await s.run([keeper(s.namespace)], { catchUpMs: 600_000 });
      await wanting(s.client, s.namespace, 3);
      await settlesAt(3, s, manager);
      const release = s.proxy.inject(WATCH, { type: 'hold' });
      await wanting(s.client, s.namespace, 2);
      await eventually(() => s.proxy.matching({ verb: 'delete' }).length === 1);
      await s.client.patch(
        ConfigMaps,
        { namespace: s.namespace, name: 'a' },
        { data: { poke: '1' } },
      );
      await consistently(() => s.proxy.matching({ verb: 'delete' }).length === 1);
      release();
      await settlesAt(2, s, manager);
      expect(s.proxy.matching({ verb: 'delete' })[0].body).toMatchObject({
        preconditions: { uid: expect.any(String) },
      });
    }),
  );

  it.concurrent(
    'is not held up by an answer that comes after its own watch event',
    scene(async (s) => {
      const { manager } = await s.run([keeper(s.namespace)], { catchUpMs: 600_000 });
      s.proxy.inject(CREATE, { type: 'hold', forMs: 300 });
      await wanting(s.client, s.namespace, 1);
      await settlesAt(1, s, manager);
    }),
  );

  for (const type of ['timeout', 'cut', 'truncate'] as const) {
    it.concurrent(
      `makes nothing twice when the answer to a create is lost by ${type}`,
      scene(async (s) => {
        const { manager } = await s.run([keeper(s.namespace)]);
        s.proxy.inject(CREATE, { type, times: 3 });
        await wanting(s.client, s.namespace, 3);
        await settlesAt(3, s, manager);
        expect(new Set(s.proxy.matching(CREATE).map(({ name }) => name)).size).toBe(3);
      }),
    );
  }

  it.concurrent(
    'does not take a refused retry to mean that the first try failed',
    scene(async (s) => {
      const { manager } = await s.run([keeper(s.namespace)], { catchUpMs: 600_000 });
      const release = s.proxy.inject(WATCH, { type: 'hold' });
      s.proxy.inject(CREATE, { type: 'timeout', times: 1 });
      s.proxy.inject(
        (request) => request.verb === 'create' && s.proxy.matching(CREATE).length === 2,
        { type: 'refuse', code: 403 },
      );
      await wanting(s.client, s.namespace, 1);
      await eventually(() => s.proxy.matching(CREATE).length === 2);
      await consistently(() => s.proxy.matching(CREATE).length === 2);
      release();
      await settlesAt(1, s, manager);
    }),
  );

  it.concurrent(
    'keeps to one name while a create that timed out may still land',
    scene(async (s) => {
      const { manager } = await s.run([keeper(s.namespace)], { requestTimeoutMs: 2000 });
      const release = s.proxy.inject(CREATE, { type: 'stall', times: 3 });
      await wanting(s.client, s.namespace, 1);
      await settlesAt(1, s, manager);
      release();
      await consistently(async () => (await secretsIn(s.client, s.namespace)).length === 1);
      expect(s.proxy.matching(CREATE).length).toBeGreaterThan(3);
      expect(new Set(s.proxy.matching(CREATE).map(({ name }) => name)).size).toBe(1);
    }),
  );

  it.concurrent(
    'never resends a 409, whatever its Retry-After',
    scene(async (s) => {
      let tries = 0;
      s.proxy.inject(CREATE, { type: 'refuse', code: 409, retryAfterSeconds: 0 });
      await s.run([
        on(s.namespace, async ({ metadata: { namespace } }, { api }) => {
          await api.create(Secrets, { metadata: { namespace, name: 's' } }).catch(() => tries++);
        }),
      ]);
      await wanting(s.client, s.namespace, 1);
      await eventually(() => tries === 1);
      expect(s.proxy.matching(CREATE)).toHaveLength(1);
    }),
  );

  it.concurrent(
    'waits for the newer version after a conflict, and logs nothing',
    scene(async (s) => {
      const { client, namespace, proxy } = s;
      const go = gate();
      let began = false;
      const { logs } = await s.run(
        [
          on(namespace, async (map, { api }) => {
            began = true;
            await go.opened;
            if (!map.data.done)
              await api.update(ConfigMaps, { ...map, data: { ...map.data, done: 'yes' } });
          }),
        ],
        { catchUpMs: 600_000 },
      );
      await wanting(client, namespace, 1);
      await eventually(() => began);
      const release = proxy.inject({ verb: 'watch' }, { type: 'hold' });
      await wanting(client, namespace, 2);
      go.open();
      await eventually(() => proxy.matching({ verb: 'update' })[0]?.code === 409);
      await consistently(() => proxy.matching({ verb: 'update' }).length === 1);
      release();
      const map = await s.cluster.eventually(
        ConfigMaps,
        { namespace, name: 'a' },
        ({ data }) => !!data.done,
      );
      expect(map.data).toEqual({ want: '2', done: 'yes' });
      expect(logs.filter(({ level }) => level === 'warn')).toEqual([]);
    }),
  );

  it.concurrent(
    'cuts a long generateName as the apiserver does',
    scene(async (s) => {
      const { manager } = await s.run([keeper(s.namespace)]);
      await wanting(s.client, s.namespace, 1, 'x'.repeat(100));
      const [name] = await eventually(
        async () =>
          (await secretsIn(s.client, s.namespace)).length === 1 && secretsIn(s.client, s.namespace),
      );
      expect(name).toMatch(/^x{58}[a-z0-9]{5}$/);
      expect(manager.status().problems).toEqual([]);
    }),
  );
});

describe('a write', () => {
  it.concurrent(
    'keeps large integers and the managers of other fields',
    scene(async ({ client, namespace, run }) => {
      const huge = 9007199254740993n;
      const spec = { containers: [{ name: 'c', image: 'i' }], terminationGracePeriodSeconds: huge };
      const labels = { a: 'b' };
      await client.create(Deployments, {
        metadata: { namespace, name: 'd' },
        spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
      });
      await run([
        on(
          namespace,
          async (one, { api }) => {
            if (!one.spec.paused)
              await api.update(Deployments, { ...one, spec: { ...one.spec, paused: true } });
          },
          { for: Deployments },
        ),
      ]);
      const path = `/apis/apps/v1/namespaces/${namespace}/deployments/d`;
      await eventually(async () => (await client.request({ path })).spec.paused === true);
      const stored = await client.request({ path });
      expect(stringifyJson(stored)).toContain(`"terminationGracePeriodSeconds":${huge}`);
      expect(stored.metadata.managedFields.map(({ manager }) => manager).sort()).toEqual([
        'envtest',
        'kube-controller-manager',
      ]);
    }),
  );

  it.concurrent(
    'never touches another object of the same name',
    scene(async ({ client, namespace, run }) => {
      const metadata = { namespace, name: 's' };
      const first = await client.create(Secrets, { metadata });
      await client.delete(Secrets, metadata);
      const second = await client.create(Secrets, { metadata });
      const outcomes = [];
      await run([
        on(namespace, async (_map, { api }) => {
          outcomes.push(await api.delete(Secrets, first));
          outcomes.push(
            await api
              .patch(Secrets, first, { metadata: { labels: { a: 'b' } } })
              .catch(() => 'refused'),
          );
        }),
      ]);
      await wanting(client, namespace, 1);
      await eventually(() => outcomes.length >= 2);
      expect(outcomes).toEqual([false, 'refused']);
      expect(await client.get(Secrets, metadata)).toEqual(second);
    }),
  );

  it.concurrent(
    'is refused without the declared permission',
    scene(async (s) => {
      const { logs } = await s.run([
        keeper(s.namespace, { permissions: [allow(Secrets, 'delete')] }),
      ]);
      await wanting(s.client, s.namespace, 1);
      await eventually(() =>
        logs.some(
          ({ error }) => error === 'keeper has not declared the permission to create secrets',
        ),
      );
      expect(s.proxy.matching(CREATE)).toEqual([]);
    }),
  );

  it.concurrent(
    'is only reported in a dry run, which takes no Lease',
    scene(async (s) => {
      await wanting(s.client, s.namespace, 2);
      const planned = [];
      const { manager } = await s.run([keeper(s.namespace)], {
        dryRun: (write) => planned.push(write),
        leaderElection: { name: 'dry' },
      });
      await eventually(() => manager.status().isIdle);
      expect(planned).toMatchObject(
        Array(2).fill({ controller: 'keeper', verb: 'create', namespace: s.namespace, name: 'a-' }),
      );
      expect(
        s.proxy.requests.filter(({ verb }) => !['get', 'list', 'watch'].includes(verb)),
      ).toEqual([]);
    }),
  );

  it.concurrent(
    'does not put the values that the server found invalid in the log',
    scene(async (s) => {
      const { logs } = await s.run([
        on(s.namespace, ({ metadata: { namespace } }, { api }) =>
          api.create(Secrets, { metadata: { namespace, name: 's', labels: { a: 'hunter2!' } } }),
        ),
      ]);
      await wanting(s.client, s.namespace, 1);
      const { error } = await eventually(
        () => logs.find(({ msg }) => msg === 'Reconcile failed') ?? false,
      );
      expect(error).toContain('metadata.labels');
      expect(JSON.stringify(logs)).not.toContain('hunter2');
    }),
  );
});

describe('one key', () => {
  it.concurrent(
    'that always throws affects no other, and is seldom logged',
    scene(async (s) => {
      const seen = [];
      const { manager, logs, registry } = await s.run([
        on(
          s.namespace,
          ({ metadata: { name } }) => {
            if (name === 'bad') throw new Error('no');
            seen.push(name);
          },
          { maxBackoffMs: 5 },
        ),
      ]);
      await wanting(s.client, s.namespace, 1, 'bad');
      const explanation = () =>
        manager.explain(ConfigMaps, { namespace: s.namespace, name: 'bad' })[0];
      await eventually(() => explanation().failures > 20);
      await wanting(s.client, s.namespace, 1, 'good');
      await eventually(() => seen.includes('good'));
      expect(explanation().error).toBe('no');
      expect(
        logs
          .filter(({ level }) => level === 'warn')
          .map(({ failures }) => failures)
          .slice(0, 2),
      ).toEqual([1, 10]);
      expect(await registry.metrics()).toMatch(
        /^workqueue_retries_total\{name="tester"\} [1-9]\d+$/m,
      );
    }),
  );

  it.concurrent(
    'whose namespace has a hung webhook holds up no other namespace',
    scene(async (s) => {
      const other = await s.cluster.namespace();
      const mine = ({ metadata }) => [s.namespace, other].includes(metadata.namespace);
      s.proxy.inject({ ...CREATE, namespace: s.namespace }, { type: 'stall' });
      for (let i = 0; i < 20; i++) await wanting(s.client, s.namespace, 1, `m${i}`);
      await s.run(
        [
          on(s.namespace, undefined, {
            async reconcile(map, { api }) {
              if (mine(map))
                await api.create(Secrets, {
                  metadata: { namespace: map.metadata.namespace, name: map.metadata.name },
                });
            },
          }),
        ],
        { requestTimeoutMs: 600_000 },
      );
      await eventually(() => s.proxy.matching(CREATE).length === 5);
      await wanting(s.client, other, 1);
      await s.cluster.eventually(Secrets, { namespace: other, name: 'a' });
      expect(s.proxy.matching({ ...CREATE, namespace: s.namespace })).toHaveLength(5);
      s.proxy.heal();
      await eventually(async () => (await secretsIn(s.client, s.namespace)).length === 20);
    }),
  );

  it.concurrent(
    'has a memory that goes with its uid',
    scene(async ({ client, namespace, run }) => {
      const counts = [];
      await run([
        on(namespace, (_map, { memory }) => void counts.push(++memory.count), {
          memory: () => ({ count: 0 }),
        }),
      ]);
      for (const [step, change] of [
        () => wanting(client, namespace, 1),
        () => wanting(client, namespace, 2),
        () =>
          client
            .delete(ConfigMaps, { namespace, name: 'a' })
            .then(() => wanting(client, namespace, 1)),
      ].entries()) {
        await change();
        await eventually(() => counts.length > step);
      }
      expect(counts.slice(0, 3)).toEqual([1, 2, 1]);
    }),
  );
});

describe('events', () => {
  it.concurrent(
    'do not hold up a reconcile, and repeats become a count',
    scene(async (s) => {
      const release = s.proxy.inject({ resource: 'events' }, { type: 'stall' });
      let done = false;
      await s.run([
        on(s.namespace, (map, { events }) => {
          for (let i = 0; i < 7; i++) events.warning(ConfigMaps, map, 'Odd', 'It is odd.');
          done = true;
        }),
      ]);
      const { metadata } = await wanting(s.client, s.namespace, 1);
      await eventually(() => done);
      release();
      await eventually(async () => {
        const { items } = await s.client.list(Events, { namespace: s.namespace });
        expect(items).toMatchObject([
          {
            type: 'Warning',
            reason: 'Odd',
            message: 'It is odd.',
            count: 7,
            source: { component: 'tester' },
            involvedObject: { kind: 'ConfigMap', name: 'a', uid: metadata.uid },
          },
        ]);
      });
      expect(s.proxy.matching({ resource: 'events' })).toHaveLength(2);
    }),
  );
});

describe('claim', () => {
  const podSpec = { containers: [{ name: 'c', image: 'i' }] };
  const labels = { app: 'x' };
  const claimer = (namespace) =>
    on(
      namespace,
      async (owner, { api, related }) => {
        await claim(api, {
          owner,
          ownerResource: ReplicaSets,
          resource: Pods.select('metadata.labels'),
          candidates: related.pods,
        });
      },
      { for: ReplicaSets, related: { pods: adoptable(Pods.select('metadata.labels')) } },
    );
  const makeOwner = (client, namespace) =>
    client.create(ReplicaSets, {
      metadata: { namespace, name: 'r' },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: podSpec },
      },
    });

  it.concurrent(
    'adopts and releases, keeping other owners',
    scene(async ({ cluster, client, namespace, run }) => {
      await run([claimer(namespace)]);
      const owner = await makeOwner(client, namespace);
      const other = { apiVersion: 'v1', kind: 'ConfigMap', name: 'o', uid: 'o' };
      const at = { namespace, name: 'p' };
      await client.create(Pods, {
        metadata: { ...at, labels, ownerReferences: [other] },
        spec: podSpec,
      });
      await cluster.eventually(Pods, at, (pod) => controllerOf(pod)?.uid === owner.metadata.uid);
      await client.patch(Pods, at, { metadata: { labels: { app: 'y' } } });
      const pod = await cluster.eventually(Pods, at, (one) => !controllerOf(one));
      expect(pod.metadata.ownerReferences).toEqual([other]);
    }),
  );

  it.concurrent(
    'adopts nothing for an owner that only the cache still has',
    scene(async ({ client, namespace, run, proxy }) => {
      const owner = await makeOwner(client, namespace);
      await run([claimer(namespace)]);
      proxy.inject({ verb: 'watch', resource: 'replicasets' }, { type: 'hold' });
      await client.delete(ReplicaSets, owner.metadata);
      await client.create(Pods, { metadata: { namespace, name: 'p', labels }, spec: podSpec });
      await eventually(() => proxy.matching({ verb: 'get', resource: 'replicasets' }).length > 1);
      expect(proxy.matching({ verb: 'patch' })).toEqual([]);
    }),
  );
});
