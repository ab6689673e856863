// An operator's first day, against the server: its definition, its children, and its mistakes.
import { beforeAll, describe, expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import {
  ConfigMaps,
  controllerOf,
  defineController,
  defineResource,
  Deployments,
  Namespaces,
  narrowed,
  owned,
  referenced,
  Secrets,
  setCondition,
} from '../index.js';
import { everything, gate, useCluster } from '../rig.fixture.js';
import { Websites } from './websites.fixture.js';

const rig = useCluster();
const { scene } = rig;
beforeAll(() => rig.cluster.apply(Websites.definition));

const createSite = ({ client, namespace }, spec = {}, name = 'a') =>
  client.create(Websites, { metadata: { namespace, name }, spec: { image: 'i', ...spec } });

const operator = ({ namespace }, reconcile, more = {}) =>
  defineController({
    name: 'website',
    for: narrowed(Websites, { namespace }),
    permissions: everything,
    reconcile,
    ...more,
  });

describe('the definition', () => {
  it.concurrent(
    'has the server fill in defaults and keep every field',
    scene(async (s) => {
      const given = {
        port: 'http',
        owner: 'a@example.com',
        home: 'https://example.com/a',
        id: '9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d',
        since: '2025-01-02T03:04:05Z',
        path: '/a',
        ratio: 0.5,
        note: null,
        level: 2,
        env: { a: 'b' },
        routes: [{ name: 'a' }],
        extra: { a: { b: [1] } },
        anything: [1, 'a'],
      };
      const defaults = { image: 'i', replicas: 1, tier: 'free', retries: { most: 3 } };
      expect((await createSite(s, given)).spec).toEqual({ ...defaults, ...given });
    }),
  );

  it.concurrent.each([
    [{ image: undefined }, 'spec.image'],
    [{ image: '' }, 'spec.image'],
    [{ replicas: -1 }, 'spec.replicas'],
    [{ replicas: 6 }, 'a free site has at most 5'],
    [{ tier: 'gold' }, 'spec.tier'],
    [{ port: true }, 'spec.port'],
    [{ owner: 'a' }, 'spec.owner'],
    [{ id: 'a' }, 'spec.id'],
    [{ since: 'noon' }, 'spec.since'],
    [{ path: 'a' }, 'spec.path'],
    [{ path: '/A' }, 'spec.path'],
    [{ ratio: 1 }, 'spec.ratio'],
    [{ level: 3 }, 'spec.level'],
    [{ env: { a: 1 } }, 'spec.env.a'],
    [{ routes: [{ name: 'a' }, { name: 'a' }] }, 'Duplicate'],
  ])('has the server refuse %j', async (spec, problem) => {
    const s = { client: rig.cluster.client, namespace: 'default' };
    await expect(createSite(s, spec)).rejects.toThrow(problem);
  });

  it.concurrent(
    'has rules about the whole object and about changes',
    scene(async (s) => {
      await expect(createSite(s, {}, 'www')).rejects.toThrow('www is taken');
      const { metadata } = await createSite(s, { host: 'a' });
      await expect(s.client.patch(Websites, metadata, { spec: { host: 'b' } })).rejects.toThrow(
        'it is fixed',
      );
    }),
  );

  it.concurrent(
    'gives a status, a scale and columns',
    scene(async (s) => {
      const { client, namespace } = s;
      const { metadata } = await createSite(s);
      await client.patch(Websites, metadata, { metadata: { labels: { 'example.com/team': 't' } } });
      const conditions = [
        { type: 'Other', status: 'False' },
        { type: 'Ready', status: 'True' },
      ];
      const status = { replicas: 2, selector: 'a=b', conditions };
      await client.patch(Websites, metadata, { status }, { subresource: 'status' });
      const scale = { metadata: { namespace, name: 'a' }, spec: { replicas: 4 } };
      const scaled = await client.putSubresource(Websites, metadata, 'scale', {
        apiVersion: 'autoscaling/v1',
        kind: 'Scale',
        ...scale,
      });
      expect(scaled).toMatchObject({ ...scale, status: { replicas: 2, selector: 'a=b' } });
      const table = await client.request({
        path: `/apis/example.com/v1/namespaces/${namespace}/websites`,
        accept: 'application/json;as=Table;g=meta.k8s.io;v=v1',
      });
      expect(table.columnDefinitions.map(({ name, priority }) => `${name} ${priority}`)).toEqual([
        'Name 0',
        'Replicas 0',
        'Ready 0',
        'Team 1',
        'Age 0',
      ]);
      expect(table.rows[0].cells).toEqual(['a', 4, 'True', 't', expect.stringMatching(/^\d+[sm]/)]);
    }),
  );
});

describe('an apply', () => {
  const APPLY = { verb: 'patch', resource: 'deployments' };

  function deploymentOf({ spec: { image, secretName } }) {
    const labels = { app: 'a' };
    const envFrom = secretName && [{ secretRef: { name: secretName } }];
    // The server fills in defaults, and stores this quantity as 500m.
    const resources = { requests: { cpu: '0.5' } };
    const containers = [{ name: 'web', image, envFrom, resources }];
    const template = { metadata: { labels }, spec: { containers } };
    return {
      metadata: { name: 'a', labels },
      spec: { selector: { matchLabels: labels }, template },
    };
  }

  /** Runs a controller that applies a Deployment. `again` resolves to the answer in a further reconcile. */
  async function keeping(s, view, work?) {
    const seen = { round: undefined, answer: undefined };
    const reconcile = async (site, context) => {
      const apply = () => context.api.apply(Deployments, deploymentOf(site), { owner: site });
      await work?.(context, apply);
      seen.answer = await apply();
      const conditions = setCondition(
        site.status?.conditions,
        { type: 'A', status: 'True' },
        context.now,
      );
      await context.api.applyStatus(Websites, site, { conditions });
      seen.round = site.metadata.annotations?.round;
    };
    const { metadata: at } = await createSite(s, { secretName: 's' });
    await s.run([operator(s, reconcile, view && { related: { children: owned(view) } })]);
    let rounds = 0;
    async function again() {
      const round = String(++rounds);
      await s.client.patch(Websites, at, { metadata: { annotations: { round } } });
      await eventually(() => seen.round === round);
      return seen.answer;
    }
    const until = (holds) => s.cluster.eventually(Deployments, at, holds);
    await again();
    return { at, again, until, sent: () => s.proxy.matching(APPLY).length };
  }
  const containerOf = (deployment) => deployment.spec.template.spec.containers[0];

  it.concurrent(
    'is sent once for each change, and removes a dropped field',
    scene(async (s) => {
      const { at, again, until, sent } = await keeping(s, Deployments);
      const first = await again();
      expect(controllerOf(first)).toMatchObject({ kind: 'Website', uid: at.uid });
      expect(containerOf(first).envFrom).toHaveLength(1);

      await s.client.patch(Deployments, at, { metadata: { labels: { theirs: 'a' } } });
      await s.client.patch(Deployments, at, { status: { replicas: 1 } }, { subresource: 'status' });
      await eventually(async () => (await again()).status.replicas === 1);
      expect(sent()).toBe(1);

      await s.client.patch(Websites, at, { spec: { secretName: null } });
      await until((deployment) => !containerOf(deployment).envFrom);
      expect((await again()).metadata.labels).toEqual({ app: 'a', theirs: 'a' });
      expect(sent()).toBe(2);
      expect(s.proxy.matching({ verb: 'patch', resource: 'websites' })).toHaveLength(1);
    }),
  );

  it.concurrent.each([
    ['whole', Deployments],
    ['in part', Deployments.select('status.replicas')],
    ['not at all', undefined],
  ])('undoes what others change in a kind that is watched %s', (_how, view) =>
    scene(async (s) => {
      const { at, again, sent } = await keeping(s, view);
      await again();
      expect(sent() === 1).toBe(view !== undefined);
      const spec = { template: { spec: { containers: [{ name: 'web', image: 'theirs' }] } } };
      for (const drift of [
        () => s.client.patch(Deployments, at, { spec }, { type: 'strategic' }),
        () => s.client.patch(Deployments, at, { metadata: { labels: null } }),
        () => s.client.patch(Deployments, at, { metadata: { ownerReferences: null } }),
        () => s.client.delete(Deployments, at),
      ]) {
        await drift();
        await eventually(async () => {
          if (view !== Deployments) await again();
          const live = await s.client.get(Deployments, at);
          expect(containerOf(live).image).toBe('i');
          expect(live.metadata).toMatchObject({
            labels: { app: 'a' },
            ownerReferences: [{ uid: at.uid }],
          });
        });
      }
      await s.client.patch(Websites, at, { status: null }, { subresource: 'status' });
      await s.cluster.eventually(Websites, at, (site) => site.status?.conditions?.length === 1);
    })(),
  );

  it.concurrent(
    'is sent after a write that the cache has yet to show',
    scene(async (s) => {
      let isArmed = false;
      const { again } = await keeping(s, Deployments, async ({ api }, apply) => {
        if (!isArmed) return;
        isArmed = false;
        s.proxy.inject({ verb: 'watch', resource: 'deployments' }, { type: 'hold' });
        await api.delete(Deployments, await apply());
      });
      const before = await again();
      isArmed = true;
      void again().catch(() => undefined);
      await s.cluster.eventually(
        Deployments,
        before.metadata,
        (live) => live.metadata.uid !== before.metadata.uid,
      );
      expect(s.proxy.matching(APPLY)).toHaveLength(2);
    }),
  );

  it.concurrent(
    'refuses an owner that the collector would not find',
    scene(async (s) => {
      await createSite(s);
      let outcomes;
      const reconcile = async (owner, { api }) => {
        outcomes = await Promise.allSettled([
          api.apply(ConfigMaps, { metadata: { namespace: 'default', name: 'a' } }, { owner }),
          api.apply(Namespaces, { metadata: { name: 'a' } }, { owner }),
        ]);
      };
      await s.run([operator(s, reconcile)]);
      await eventually(() => outcomes !== undefined);
      expect(outcomes.map(({ reason }) => reason?.message)).toEqual([
        'a Website cannot own a ConfigMap outside its namespace',
        'a Website cannot own a Namespace outside its namespace',
      ]);
    }),
  );
});

describe('a mistake shows', () => {
  const said = (logs, message) => logs.filter(({ msg }) => msg === message);

  it.concurrent(
    'as one warning for each field that the server dropped',
    scene(async (s) => {
      await Promise.all(['a', 'b'].map((name) => createSite(s, {}, name)));
      let count = 0;
      const { logs } = await s.run([
        operator(s, async (site, { api }) => {
          await api.patch(Websites, site, { spec: { imag: 'i', größe: 1 } });
          count++;
        }),
      ]);
      await eventually(() => count >= 2);
      expect(
        said(logs, 'The server warns').map(({ level, warning }) => `${level} ${warning}`),
      ).toEqual(['warn unknown field "spec.größe"', 'warn unknown field "spec.imag"']);
    }),
  );

  it.concurrent(
    'with the stack of a TypeError, and of no refusal',
    scene(async (s) => {
      await Promise.all(['bug', 'refused'].map((name) => createSite(s, {}, name)));
      async function faulty(site, { api }) {
        if (site.metadata.name === 'bug') return site.status.replicas;
        await api.patch(Websites, site, { spec: { replicas: -1 } });
      }
      const { logs } = await s.run([operator(s, faulty)]);
      const failure = (name) =>
        said(logs, 'Reconcile failed').find(({ key }) => key.endsWith(name));
      await eventually(() => Boolean(failure('bug') && failure('refused')));
      expect(failure('bug').stack).toMatch(/^TypeError at [^/]*\S*operator\.test\.ts:\d+/);
      expect(failure('refused').stack).toBeUndefined();
    }),
  );

  it.concurrent.each(['example.com', 'example.org'])('as what to install, in %s', (group) =>
    scene(async (s) => {
      const Blogs = defineResource({ ...Websites, group, kind: 'Blog', plural: 'blogs' });
      const advice = `does not serve blogs.${group} at v1: install the CustomResourceDefinition blogs.${group}`;
      const metadata = { namespace: s.namespace, name: 'a' };
      await expect(s.client.get(Blogs, metadata)).rejects.toThrow(advice);
      await expect(s.client.create(Blogs, { metadata })).rejects.toThrow(advice);
      const { logs } = s.launch([operator(s, () => undefined, { for: Blogs })]);
      await eventually(() => logs.some(({ error }) => error?.includes(advice)));
    })(),
  );

  it.concurrent(
    'when a key lacks its namespace, which a name does not need',
    scene(async (s) => {
      const { client, namespace } = s;
      await client.create(Secrets, { metadata: { namespace: 'default', name: namespace } });
      await createSite(s, { secretName: namespace });
      await createSite(s, { secretName: `default/${namespace}` }, 'reaching');
      const related = {
        byName: referenced(Websites, Secrets, ({ spec }) => spec.secretName),
        byKey: referenced(ConfigMaps, ({ spec }) => [spec.secretName]),
      };
      const found = {};
      const reconcile = ({ metadata }, { related: { byName } }) => {
        found[metadata.name] = byName.map((secret) => secret.metadata.namespace);
      };
      const { logs } = await s.run([operator(s, reconcile, { related })]);
      await eventually(() => expect(found).toEqual({ a: [], reaching: [] }));
      await client.create(Secrets, { metadata: { namespace, name: namespace } });
      await eventually(() => expect(found).toEqual({ a: [namespace], reaching: [] }));
      expect(said(logs, 'A relation cannot find anything')).toMatchObject([{ relation: 'byKey' }]);
    }),
  );
});

it.concurrent.each([
  [2, (make) => make({ workers: 2 })],
  [7, (make) => make({ workers: 2 }).with({ workers: 7 })],
])('has %i workers without an option for them', (workers, configure) =>
  scene(async (s) => {
    await Promise.all([...'abcdefgh'].map((name) => createSite(s, {}, name)));
    const { open, opened } = gate();
    let running = 0;
    const reconcile = () => (running++, opened);
    await s.run([configure((more) => operator(s, reconcile, more))]);
    try {
      await eventually(() => running === workers);
      await consistently(() => running === workers);
    } finally {
      open();
    }
  })(),
);
