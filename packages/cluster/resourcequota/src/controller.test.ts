import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import { ConfigMaps, Pods, ResourceQuotas, Secrets } from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { eventually, startCluster } from '@kcm/envtest';
import fc from 'fast-check';
import { Amounts } from './amounts.js';
import { resourceQuotaController } from './controller.js';
import { podSpecs } from './evaluators/pods.fixture.js';
import { pods } from './evaluators/pods.js';
import { limitsOf } from './limits.js';
import { Tally } from './tally.js';

let cluster, client, proxy;

beforeAll(async () => {
  cluster = await startCluster();
  client = cluster.client;
  proxy = await cluster.proxy();
});
afterAll(() => cluster.stop());

const each = (names, value) => Object.fromEntries(names.map((name) => [name, value]));

it('charges generated pods as admission does, in every scope', async () => {
  const namespace = await cluster.namespace();
  await cluster.apply([
    {
      apiVersion: 'scheduling.k8s.io/v1',
      kind: 'PriorityClass',
      metadata: { name: 'high' },
      value: 1,
    },
    {
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'heavy' },
      handler: 'heavy',
      overhead: { podFixed: { cpu: '250m', memory: '120Mi', 'ephemeral-storage': '1Mi' } },
    },
  ]);
  const compute = ['cpu', 'memory', 'ephemeral-storage'];
  const all = [
    ...compute.flatMap((name) => [name, `requests.${name}`, `limits.${name}`]),
    ...[
      'pods',
      'count/pods',
      'hugepages-2Mi',
      'requests.hugepages-2Mi',
      'requests.example.com/gpu',
    ],
  ];
  const scopes = ['Terminating', 'NotTerminating', 'BestEffort', 'NotBestEffort'];
  const specs = [
    { hard: each(all, '1P') },
    ...[...scopes, 'PriorityClass', 'CrossNamespacePodAffinity'].map((scope) => ({
      hard: { pods: '1k' },
      scopes: [scope],
    })),
    ...['In', 'NotIn'].map((operator) => ({
      hard: { pods: '1k' },
      scopeSelector: {
        matchExpressions: [{ scopeName: 'PriorityClass', operator, values: ['high'] }],
      },
    })),
  ];
  // No controller runs, so every later change to these is admission's.
  const tallies = [];
  for (const [i, spec] of specs.entries()) {
    const quota = await client.create(ResourceQuotas, {
      metadata: { namespace, name: `q${i}` },
      spec,
    });
    const status = { hard: spec.hard, used: each(Object.keys(spec.hard), '0') };
    await client.update(ResourceQuotas, { ...quota, status }, { subresource: 'status' });
    tallies.push(new Tally(pods.view, limitsOf(quota).get('pods')));
  }
  // Admission learns of quotas in order, so it knows the others once it enforces this one.
  const last = { metadata: { namespace, name: 'last' }, spec: { hard: { configmaps: '0' } } };
  const quota = await client.create(ResourceQuotas, last);
  const status = { hard: last.spec.hard, used: last.spec.hard };
  await client.update(ResourceQuotas, { ...quota, status }, { subresource: 'status' });
  const probe = { metadata: { namespace, generateName: 'probe-' } };
  await eventually(() =>
    expect(client.create(ConfigMaps, probe)).rejects.toThrow('exceeded quota'),
  );

  const nothing = { cpu: '0', memory: '0' };
  const resources = { requests: nothing, limits: nothing };
  const bestEffort = { containers: [{ name: 'main', image: 'pause', resources }] };
  for (const [i, spec] of [
    bestEffort,
    ...fc.sample(podSpecs, { seed: 18, numRuns: 60 }),
  ].entries()) {
    const { metadata } = await client.create(Pods, {
      metadata: { namespace, name: `p${i}` },
      spec,
    });
    const pod = await client.get(pods.view, metadata);
    const { items } = await client.list(ResourceQuotas, { namespace });
    for (const [q, tally] of tallies.entries()) {
      tally.set(pod, Date.now());
      const charged = Amounts.largestOf(
        items.find((one) => one.metadata.name === `q${q}`).status.used,
      );
      const differences = [charged.excessOver(tally.total), tally.total.excessOver(charged)];
      expect({ q, spec, by: differences.map((by) => by.toList()) }).toEqual({
        q,
        spec,
        by: [{}, {}],
      });
    }
  }
  for (const { total } of tallies) expect(total.of('pods').isZero).toBe(false);
  await client.deleteCollection(ResourceQuotas, namespace);
});

describe('the controller', () => {
  let clock, running;
  const run = async (options = {}) => {
    clock = new VirtualClock();
    const kubeconfig = proxy.kubeconfig;
    running = await cluster.run([resourceQuotaController], { kubeconfig, clock, ...options });
  };
  afterEach(async () => {
    proxy.heal();
    await running.stop();
  });

  async function quotaOf(hard) {
    const at = { namespace: await cluster.namespace(), name: 'quota' };
    await client.create(ResourceQuotas, { metadata: at, spec: { hard } });
    const used = async () => (await client.get(ResourceQuotas, at)).status.used;
    const notes = () => running.manager.explain(ResourceQuotas, at)[0].notes.join(' ');
    return {
      at,
      used,
      /** Time passes while it waits, a little at a time. */
      uses: (expected) =>
        eventually(async () => {
          await clock.advance(10);
          expect(await used()).toEqual(expected);
        }),
      says: (text) =>
        eventually(async () => {
          await clock.advance(10);
          expect(notes()).toContain(text);
        }),
      /** A charge can be seen before its object. This waits until that has ended, so that the next charge begins its own wait. */
      settles: () =>
        eventually(async () => {
          await clock.advance(1);
          await client.patch(ResourceQuotas, at, {
            metadata: { labels: { at: `${clock.now()}` } },
          });
          await eventually(
            () => running.manager.explain(ResourceQuotas, at)[0].decidedAt === clock.now(),
          );
          expect(notes()).not.toContain('charged for');
        }),
      make: (kind, name, rest = {}) =>
        eventually(() => client.create(kind, { metadata: { ...at, name }, ...rest })),
      lists: (resource) => proxy.matching({ verb: 'list', resource, namespace: at.namespace }),
    };
  }

  it('undoes no charge while its cache lags, and credits what it sees released', async () => {
    const quota = await quotaOf({ secrets: '2', configmaps: '2' });
    await run();
    await quota.uses({ secrets: '0', configmaps: '0' });
    const settings = await quota.make(ConfigMaps, 'settings');
    await quota.settles();
    const release = proxy.inject({ verb: 'watch', resource: 'secrets' }, { type: 'hold' });
    const first = await quota.make(Secrets, 'a');
    await quota.make(Secrets, 'b');
    await client.delete(ConfigMaps, settings.metadata);
    await quota.uses({ secrets: '2', configmaps: '0' });
    await quota.says('charged for secrets that the cache has not shown');
    await clock.advance(5000);
    await quota.says('A live list of secrets');
    const third = client.create(Secrets, { metadata: { ...quota.at, name: 'c' } });
    await expect(third).rejects.toThrow('exceeded quota');

    await client.delete(Secrets, first.metadata);
    release();
    await quota.uses({ secrets: '1', configmaps: '0' });
    // One of each was for the first usage.
    expect([quota.lists('secrets').length, quota.lists('configmaps').length]).toEqual([2, 1]);
  });

  it('gives a first usage that has what its cache lacks', async () => {
    const earlier = await quotaOf({ secrets: '9' });
    await run();
    await earlier.uses({ secrets: '0' });
    const release = proxy.inject({ verb: 'watch', resource: 'secrets' }, { type: 'hold' });
    const at = { namespace: await cluster.namespace(), name: 'quota' };
    const { metadata } = await client.create(Secrets, { metadata: at });
    await client.create(ResourceQuotas, { metadata: at, spec: { hard: { secrets: '1' } } });
    const used = async () => (await client.get(ResourceQuotas, at)).status.used ?? false;
    expect(await eventually(async () => (await clock.advance(10), used()))).toEqual({
      secrets: '1',
    });
    await client.delete(Secrets, metadata);
    release();
    await eventually(async () => {
      await clock.advance(1000);
      expect(await used()).toEqual({ secrets: '0' });
    });
  });

  it('holds a first usage back for a minute while its kind cannot be listed live', async () => {
    const quota = await quotaOf({ secrets: '9', configmaps: '9' });
    const list = { verb: 'list', resource: 'secrets', namespace: quota.at.namespace };
    proxy.inject(list, { type: 'refuse', code: 403 });
    await run();
    await quota.uses({ configmaps: '0' });
    await eventually(async () => {
      await clock.advance(10_000);
      expect(await quota.used()).toEqual({ secrets: '0', configmaps: '0' });
    });
  });

  it('frees the charge of a create that failed, but not one made since, nor without a list', async () => {
    const quota = await quotaOf({ secrets: '9' });
    await run();
    await quota.uses({ secrets: '0' });
    const { metadata } = await quota.make(Secrets, 'a');
    await quota.settles();
    const failToCreate = () =>
      expect(
        client.create(Secrets, { metadata: { ...quota.at, name: metadata.name } }),
      ).rejects.toThrow('already exists');
    const reconciled = () =>
      eventually(
        () => running.manager.explain(ResourceQuotas, quota.at)[0].decidedAt === clock.now(),
      );
    await failToCreate();
    await quota.says('charged for secrets');
    await clock.advance(1000);
    await failToCreate();
    await reconciled();
    await clock.advance(4500);
    await quota.uses({ secrets: '2' });

    const undo = proxy.inject({ verb: 'list', resource: 'secrets' }, { type: 'refuse', code: 403 });
    await eventually(async () => (await clock.advance(1000), undo.hits > 0));
    await quota.says('cannot be checked');
    expect(await quota.used()).toEqual({ secrets: '2' });
    undo();
    await eventually(async () => {
      await clock.advance(1000);
      expect(await quota.used()).toEqual({ secrets: '1' });
    });
  });

  it('counts the other kinds while one cannot be listed, and leaves that one as it is', async () => {
    const quota = await quotaOf({ secrets: '9', configmaps: '9' });
    await run();
    await quota.uses({ secrets: '0', configmaps: '0' });
    await quota.make(Secrets, 'a');
    await running.stop();
    const fresh = await quotaOf({ secrets: '9', configmaps: '9' });
    await client.patch(ResourceQuotas, quota.at, { spec: { hard: { pods: '1' } } });
    const undo = proxy.inject({ resource: 'secrets' }, { type: 'refuse', code: 500 });
    const started = run();
    await eventually(() => undo.hits > 0);
    await eventually(async () => (await clock.advance(200), await fresh.used()) !== undefined);
    await started;
    await quota.uses({ secrets: '1', configmaps: '0', pods: '0' });
    await fresh.uses({ configmaps: '0' });
    await fresh.says('Its usage of secrets is unknown: cannot list secrets');
    undo();
    await eventually(async () => {
      await clock.advance(1000);
      expect(await fresh.used()).toEqual({ secrets: '0', configmaps: '0' });
    });
  });

  it('stops charging for a pod that outlasts its grace period', async () => {
    const quota = await quotaOf({ pods: '9', 'count/pods': '9' });
    await run();
    await quota.uses({ pods: '0', 'count/pods': '0' });
    const spec = { nodeName: 'lost', containers: [{ name: 'main', image: 'pause' }] };
    const { metadata } = await quota.make(Pods, 'stuck', { spec });
    await client.delete(Pods, metadata, { gracePeriodSeconds: 60 });
    await eventually(() => running.manager.explain(ResourceQuotas, quota.at)[0].dueInMs > 100_000);
    expect(await quota.used()).toEqual({ pods: '1', 'count/pods': '1' });
    await eventually(async () => {
      await clock.advance(20_000);
      expect(await quota.used()).toEqual({ pods: '0', 'count/pods': '1' });
    });
    expect(quota.lists('pods')).toHaveLength(1);
  });

  it('plans a first status in a dry run, and watches only the kinds that quotas limit', async () => {
    const quota = await quotaOf({ 'count/jobs.batch': '1', 'limits.example.com/gpu': '1' });
    const writes = [];
    await run({ dryRun: (write) => writes.push(write) });
    await eventually(() => running.manager.status().isIdle);
    const planned = writes.filter(({ namespace }) => namespace === quota.at.namespace);
    expect(planned.map(({ body }) => body.status.used)).toEqual([{ 'count/jobs.batch': '0' }]);
    expect(await quota.used()).toBeUndefined();
    expect(proxy.matching({ resource: 'deployments' })).toEqual([]);
  });
});
