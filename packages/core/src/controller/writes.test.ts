import { describe, expect, it } from '@jest/globals';
import { consistently, eventually } from '@kcm/envtest';
import * as kinds from '../api/built-in.js';
import * as otherKinds from '../api/other-kinds.js';
import * as reviews from '../api/reviews.js';
import { RawJson } from '../codec/json.js';
import {
  addFinalizer,
  adoptable,
  allow,
  allowNamed,
  anything,
  ConfigMaps,
  controllerOf,
  defineController,
  defineCustomController,
  defineResource,
  PodDisruptionBudgets,
  Pods,
  preferredResources,
  removeFinalizer,
  ReplicaSets,
  Secrets,
  ServiceAccounts,
  SubjectAccessReviews,
  TokenReviews,
  tryClaim,
  ConfigError,
} from '../index.js';
import { everything, useCluster } from '../rig.fixture.js';

const { scene } = useCluster({
  apiserverFlags: [
    '--runtime-config=api/all=true',
    '--feature-gates=APIServerIdentity=true,StorageVersionAPI=true,StorageVersionMigrator=true,ClusterTrustBundle=true,PodCertificateRequest=true,DRADeviceTaints=true,CoordinatedLeaderElection=true,MutatingAdmissionPolicy=true',
  ],
});
const spec = { containers: [{ name: 'c', image: 'i' }] };
const labels = { app: 'x' };
const Names = ConfigMaps.select();
const failure = (promise) =>
  promise.then(
    () => undefined,
    (error) => error,
  );

/** Runs `work` as one reconcile, and resolves to what it returns. */
function reconciling({ launch }, work, identity = {}, options = {}) {
  return new Promise((resolve, reject) => {
    const controller = defineCustomController({
      name: 'tester',
      permissions: everything,
      start(term) {
        term
          .queue({ name: 'tester', reconcile: (_key, { api }) => work(api).then(resolve, reject) })
          .add('key');
      },
      ...identity,
    });
    launch([controller], options).done.catch(reject);
  });
}

/** A ConfigMap as it was before somebody changed its data. */
async function outdatedMap({ client, namespace }, metadata = {}) {
  const map = await client.create(ConfigMaps, {
    metadata: { namespace, name: 'm', ...metadata },
    data: { a: '1' },
  });
  await client.patch(ConfigMaps, map.metadata, { data: { b: '2' } });
  return map;
}

it.concurrent(
  'the built-in kinds are those that the server stores, and every other that it serves is exported',
  scene(async ({ client }) => {
    const names = ({ id, version, kind, namespaced }) => `${id} ${version} ${kind} ${namespaced}`;
    const stored = preferredResources(await client.discover()).filter(
      // The second group of events shows the same objects as the first.
      ({ verbs, group }) => verbs.includes('watch') && group !== 'events.k8s.io',
    );
    expect(Object.values(kinds).map(names).sort()).toEqual(stored.map(names).sort());
    const exported = Object.values({ ...kinds, ...otherKinds, ...reviews }).filter(({ id }) => id);
    const served = preferredResources(await client.discover());
    expect(exported.map(names).sort()).toEqual(served.map(names).sort());

    const resourceAttributes = { namespace: 'default', verb: 'get', resource: 'pods' };
    const spec = { user: 'nobody', resourceAttributes };
    expect(await client.review(reviews.LocalSubjectAccessReviews, { spec })).toMatchObject({
      allowed: false,
    });
  }),
);

describe('a generated name', () => {
  it.concurrent.each([
    ['an equal draft', { value: 'a' }, { value: 'a' }, true],
    ['a different draft', { value: 'a' }, { value: 'b' }, false],
    ['another draft in its slot', { value: 'a', slot: '0' }, { value: 'b', slot: '0' }, true],
    ['another slot', { value: 'a', slot: '0' }, { value: 'a', slot: '1' }, false],
  ])('whose create may yet land goes to %s or not', (_what, first, second, isReused) =>
    scene(async (s) => {
      const CREATE = { verb: 'create', resource: 'configmaps' };
      s.proxy.inject(CREATE, { type: 'refuse', code: 504, times: 2 });
      const metadata = { namespace: s.namespace, generateName: 'm-' };
      const names = await reconciling(s, async (api) => {
        const create = ({ value, slot }) =>
          api.create(ConfigMaps, { metadata, data: { value } }, { slot });
        await failure(create(first));
        return [await create(second), await create(first)].map((map) => map.metadata.name);
      });
      expect(names.indexOf(s.proxy.matching(CREATE)[0].name)).toBe(isReused ? 0 : 1);
    })(),
  );

  it.concurrent(
    'follows admission once it is seen to change generateName, and is still used only once',
    scene(async (s) => {
      const { client, namespace, proxy } = s;
      const expression =
        '[JSONPatch{op: "replace", path: "/metadata/generateName", value: "new-"}]';
      await client.create(kinds.MutatingAdmissionPolicies, {
        metadata: { name: namespace },
        spec: {
          matchConstraints: {
            resourceRules: [
              {
                apiGroups: [''],
                apiVersions: ['v1'],
                operations: ['CREATE'],
                resources: ['secrets'],
              },
            ],
          },
          matchConditions: [
            { name: 'ours', expression: 'object.metadata.?generateName.orValue("") == "old-"' },
          ],
          reinvocationPolicy: 'Never',
          mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
        },
      });
      await client.create(kinds.MutatingAdmissionPolicyBindings, {
        metadata: { name: namespace },
        spec: { policyName: namespace },
      });
      const draft = { metadata: { namespace, generateName: 'old-' } };
      await eventually(async () =>
        (await client.create(Secrets, draft, { dryRun: true })).metadata.name.startsWith('new-'),
      );
      await reconciling(s, async (api) => {
        const answer = Secrets.select();
        await api.create(Secrets, draft, { answer });
        proxy.inject(({ verb, name }) => verb === 'create' && !!name, {
          type: 'timeout',
          times: 1,
        });
        await api.create(Secrets, draft, { answer });
        for (let i = 0; i < 3; i++)
          await api.create(Secrets, { metadata: { namespace, generateName: 'own-' } });
      });
      const { items } = await client.list(Secrets, { namespace });
      expect(items.map(({ metadata }) => metadata.name.slice(0, 3))).toEqual([
        'new',
        'old',
        'own',
        'own',
        'own',
      ]);
      expect(proxy.matching(({ query }) => query.has('dryRun'))).toHaveLength(2);
    }),
  );
});

it.concurrent(
  'a JSON patch depends on its tests and the uid, and on nothing else',
  scene(async (s) => {
    const map = await outdatedMap(s);
    await reconciling(s, async (api) => {
      const patch = (object, ...operations) => api.jsonPatch(ConfigMaps, object, operations);
      const absent = (key) => ({ op: 'test', path: ['data', key], value: undefined });
      const annotate = { op: 'add', path: '/metadata/annotations', value: {} };
      const patched = await patch(map, absent('c'), annotate, {
        op: 'add',
        path: ['metadata', 'annotations', 'a.io/b'],
        value: 'c',
      });
      expect(patched.metadata.annotations).toEqual({ 'a.io/b': 'c' });
      expect(await failure(patch(map, absent('b')))).toMatchObject({ reason: 'Conflict' });
      expect(await failure(patch({ metadata: { ...map.metadata, uid: 'other' } }))).toMatchObject({
        reason: 'Conflict',
      });
      expect((await failure(patch(patched, { op: 'remove', path: '/data/c' }))).message).toContain(
        'has not changed',
      );
      expect(
        await failure(patch(map, { op: 'add', path: '/data/not a key', value: '' })),
      ).toMatchObject({ reason: 'Invalid' });
    });
  }),
);

it.concurrent(
  'an apply keeps to the fields of the controller’s own field manager',
  scene(async (s) => {
    const { namespace } = s;
    await outdatedMap(s);
    const metadata = { namespace, name: 'm' };
    await s.client.create(Pods, { metadata, spec });
    await reconciling(
      s,
      async (api) => {
        const apply = (data, options?) => api.apply(ConfigMaps, { metadata, data }, options);
        expect(await failure(apply({ a: 'ours' }, { force: false }))).toMatchObject({ code: 409 });
        await apply({ a: 'ours', c: '3' });
        expect((await apply({ a: 'ours' })).data).toEqual({ a: 'ours', b: '2' });
        const pod = await api.apply(
          Pods,
          { metadata, status: { message: 'hi' } },
          { subresource: 'status' },
        );
        expect(pod.status.message).toBe('hi');
        await api.apply(ConfigMaps, { metadata: { namespace, name: 'new' } });
        expect(
          await failure(api.apply(ConfigMaps, { metadata: { namespace, name: 'gone', uid: 'u' } })),
        ).toBeDefined();
      },
      { fieldManager: 'mine' },
    );
    const stored = await s.client.request({ path: `/api/v1/namespaces/${namespace}/configmaps/m` });
    expect(stored.metadata.managedFields).toContainEqual(
      expect.objectContaining({ manager: 'mine', operation: 'Apply' }),
    );
  }),
);

it.concurrent(
  'an apply stores any character, though the server reads it as YAML',
  scene(async (s) => {
    const codes = [...Array(0x100).keys(), 0x2028, 0x2029, 0xfeff, 0xfffe, 0xffff, 0x1f600];
    const data = {
      all: codes.map((code) => String.fromCodePoint(code)).join(' '),
      odd: '\\ud800\\\x7f',
    };
    const map = (name) => ({
      metadata: { namespace: s.namespace, name },
      data: { ...data, half: '\ud800' },
    });
    const ours = await reconciling(s, (api) => api.apply(ConfigMaps, map('api')));
    const [envtests] = await s.cluster.apply([
      { apiVersion: 'v1', kind: 'ConfigMap', ...map('envtest') },
    ]);
    for (const stored of [ours, envtests]) expect(stored.data).toEqual({ ...data, half: '\ufffd' });
  }),
);

it.concurrent(
  'lists nested as deep as the server stores them are read through any view',
  scene(async (s) => {
    const names = { kind: 'Nest', plural: 'nests' };
    const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }];
    await s.cluster.apply([
      {
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: 'nests.example.com' },
        spec: { group: 'example.com', scope: 'Namespaced', names, versions },
      },
    ]);
    const Nests = defineResource({
      group: 'example.com',
      version: 'v1',
      ...names,
      namespaced: true,
    });
    const at = { namespace: s.namespace, name: 'deep' };
    const nest = (size) => ({
      spec: {
        size,
        items: new RawJson(`${'['.repeat(9000)}{"a":null},${size}${']'.repeat(9000)}`),
      },
    });
    await s.client.create(Nests, { metadata: at, ...nest(1) });
    const sizes = [];
    const watching = (view, name) =>
      defineController({ name, for: view, reconcile: ({ spec }) => void sizes.push(spec.size) });
    const through = Nests.select('spec.size', 'spec.items.name');
    const views = [through, Nests.select('spec.size', 'spec.items'), Nests];
    const managers = [
      await s.run([watching(through, 'alone')]),
      await s.run(views.map((view, i) => watching(view, `sharing-${i}`))),
    ];
    await eventually(() => expect(sizes).toEqual([1, 1, 1, 1]));
    await s.client.patch(through, at, nest(2));
    await eventually(() => expect(sizes.slice(4)).toEqual([2, 2, 2, 2]));
    expect(managers.flatMap(({ manager }) => manager.status().problems)).toEqual([]);
  }),
);

it.concurrent(
  'a token is made and reviewed',
  scene(async (s) => {
    const account = await s.client.create(ServiceAccounts, {
      metadata: { namespace: s.namespace, name: 'a' },
    });
    const status = await reconciling(s, async (api) => {
      const { token } = await api.requestToken(account, { expirationSeconds: 600 });
      return api.review(TokenReviews, { spec: { token } });
    });
    expect(status.user.username).toBe(`system:serviceaccount:${s.namespace}:a`);
  }),
);

it.concurrent(
  'an eviction takes that very pod, and reports a budget’s refusal at once',
  scene(async (s) => {
    const metadata = { namespace: s.namespace, name: 'p', labels };
    const pod = await s.client.create(Pods, { metadata, spec });
    await reconciling(s, async (api) => {
      expect(await api.evict({ metadata: { ...pod.metadata, uid: 'other' } })).toBe(false);
      await s.client.patch(
        Pods,
        metadata,
        { status: { phase: 'Running' } },
        { subresource: 'status' },
      );
      await s.client.create(PodDisruptionBudgets, {
        metadata,
        spec: { minAvailable: 1, selector: {} },
      });
      expect(await failure(api.evict(pod))).toMatchObject({ code: 429 });
      await s.client.delete(PodDisruptionBudgets, metadata);
      expect([await api.evict(pod), await api.evict(pod)]).toEqual([true, false]);
    });
    expect(s.proxy.matching({ subresource: 'eviction' })).toHaveLength(4);
  }),
);

it.concurrent(
  'a dry run sends reviews, and no other new write',
  scene(async (s) => {
    const map = await outdatedMap(s);
    const planned = [];
    await reconciling(
      s,
      async (api) => {
        const question = {
          spec: { user: 'nobody', resourceAttributes: { verb: 'get', resource: 'secrets' } },
        };
        expect(await api.review(SubjectAccessReviews, question)).toEqual({ allowed: false });
        expect(
          await failure(api.review(kinds.Namespaces, { metadata: { name: 'n' } })),
        ).toBeInstanceOf(TypeError);
        expect((await api.requestToken(map)).token).toBe('');
        await api.evict(map);
        await api.apply(ConfigMaps, { metadata: map.metadata });
        await addFinalizer(api, Names, map, 'a.io/f');
      },
      {},
      { dryRun: (write) => planned.push(write) },
    );
    expect(planned.map((write) => write.subresource ?? write.patchType)).toEqual([
      'token',
      'eviction',
      'apply',
      'json',
    ]);
    expect(s.proxy.matching({ verb: ['create', 'patch'] })).toMatchObject([
      { resource: 'subjectaccessreviews' },
    ]);
  }),
);

it.concurrent.each(
  [
    ['a projection', Names, ['get', 'update', 'patch'], 'patch'],
    ['a projection', Names, ['get', 'update'], 'update'],
    ['a whole object', ConfigMaps, ['update', 'patch'], 'update'],
    ['a whole object', ConfigMaps, ['patch'], 'patch'],
  ].map(([what, view, verbs, verb]) => ({ what, view, verbs, verb })),
)('finalizers of $what are written by $verb with $verbs', ({ view, verbs, verb }) =>
  scene(async (s) => {
    const { metadata } = await outdatedMap(s);
    const map = await s.client.get(view, metadata);
    await reconciling(
      s,
      async (api) => {
        const first = await addFinalizer(api, view, map, 'a.io/1');
        const both = await addFinalizer(api, view, first, 'a.io/2');
        expect(await failure(removeFinalizer(api, view, first, 'a.io/1'))).toMatchObject({
          reason: 'Conflict',
        });
        await s.client.patch(ConfigMaps, metadata, { data: { c: '3' } });
        const error = await failure(removeFinalizer(api, view, both, 'a.io/1'));
        expect(error?.reason).toBe(verb === 'patch' ? undefined : 'Conflict');
      },
      { permissions: [allow(ConfigMaps, ...verbs)] },
    );
    const stored = await s.client.get(ConfigMaps, metadata);
    expect(stored.data).toEqual({ a: '1', b: '2', c: '3' });
    expect(stored.metadata.finalizers).toEqual(
      verb === 'patch' ? ['a.io/2'] : ['a.io/1', 'a.io/2'],
    );
  })(),
);

it.concurrent(
  'a delete that conflicts goes by uid if a live read still condemns the object',
  scene(async (s) => {
    const map = await outdatedMap(s);
    await reconciling(s, async (api) => {
      expect(
        await failure(api.delete(ConfigMaps, map, { ifStill: ({ data }) => !data.b })),
      ).toMatchObject({ reason: 'Conflict' });
      const ifStill = () =>
        s.client.patch(ConfigMaps, map.metadata, { data: { c: '3' } }).then(() => true);
      expect(await api.delete(ConfigMaps, map, { ifStill })).toBe(true);
    });
    expect(await s.client.get(ConfigMaps, map.metadata)).toBeUndefined();
  }),
);

it.concurrent(
  'a permission for some names covers no others',
  scene(async (s) => {
    const map = await outdatedMap(s);
    await reconciling(
      s,
      async (api) => {
        await api.patch(ConfigMaps, await api.get(ConfigMaps, map.metadata), {});
        const other = { metadata: { ...map.metadata, name: 'other' } };
        await expect(api.patch(ConfigMaps, other, {})).rejects.toThrow('has not declared');
        await expect(api.get(ConfigMaps, other.metadata)).rejects.toThrow('has not declared');
      },
      { permissions: [allowNamed(ConfigMaps, ['m'], 'get', 'patch')] },
    );
  }),
);

describe('a controller’s identity', () => {
  it.concurrent.each([true, false])('with usesManagerCredentials %s', (usesManagerCredentials) =>
    scene(async (s) => {
      const identity = {
        usesManagerCredentials,
        serviceAccount: s.namespace,
        permissions: [allow(anything, 'get')],
      };
      const work = (api) => failure(api.get(Secrets, { namespace: s.namespace, name: 's' }));
      const error = await reconciling(s, work, identity, { useServiceAccountCredentials: true });
      expect(error?.code).toBe(usesManagerCredentials ? undefined : 403);
    })(),
  );

  it.concurrent(
    'stops the manager before any request if its options are not valid',
    scene(async (s) => {
      const validate = () => Promise.reject(new Error('no key'));
      const error = await failure(reconciling(s, () => Promise.resolve(), { validate }));
      expect(error).toBeInstanceOf(ConfigError);
      expect(error.message).toBe('tester: no key');
      expect(s.proxy.requests).toEqual([]);
    }),
  );
});

describe('tryClaim', () => {
  const PATCH = { verb: 'patch', resource: 'pods' };
  async function claiming({ client, namespace, run }) {
    const at = { namespace, name: 'p' };
    await client.create(Pods, { metadata: { ...at, labels }, spec });
    await client.create(ReplicaSets, {
      metadata: at,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
    const resource = Pods.select('metadata.labels');
    const results = [];
    const controller = defineController({
      name: 'claimer',
      for: ReplicaSets,
      related: { pods: adoptable(resource) },
      permissions: everything,
      async reconcile(owner, { api, related }) {
        if (owner.metadata.namespace !== namespace) return;
        const { controlled, undecided } = await tryClaim(api, {
          owner,
          ownerResource: ReplicaSets,
          resource,
          candidates: related.pods,
        });
        results.push({ controlled: controlled.length, undecided: undecided.length });
      },
    });
    return { at, results, ...(await run([controller])) };
  }

  it.concurrent.each([
    [{ labels: { tick: '1' }, annotations: { tick: '1' } }, true],
    [{ labels: { app: 'y' } }, false],
    [
      { ownerReferences: [{ apiVersion: 'v1', kind: 'X', name: 'x', uid: 'x', controller: true }] },
      false,
    ],
  ])('adopts a pod that gets %j while the write is under way: %s', (metadata, isAdopted) =>
    scene(async (s) => {
      const release = s.proxy.inject(PATCH, { type: 'stall' });
      const { at, results, logs } = await claiming(s);
      await eventually(() => release.hits > 0);
      await s.client.patch(Pods, at, { metadata });
      release();
      await eventually(() => results.length > 0);
      expect(results[0]).toEqual({ controlled: Number(isAdopted), undecided: Number(!isAdopted) });
      expect(controllerOf(await s.client.get(Pods, at))?.kind === 'ReplicaSet').toBe(isAdopted);
      await consistently(() => !logs.some(({ msg }) => msg === 'Reconcile failed'));
    })(),
  );

  it.concurrent(
    'goes on past a pod that it cannot adopt, warns, and tries again',
    scene(async (s) => {
      const allowPatch = s.proxy.inject(PATCH, { type: 'refuse', code: 403, message: 'denied' });
      const { at, results, logs } = await claiming(s);
      await eventually(() =>
        logs.some(({ level, error }) => level === 'warn' && error === 'denied'),
      );
      expect(results[0]).toEqual({ controlled: 0, undecided: 1 });
      allowPatch();
      await s.cluster.eventually(Pods, at, (pod) => !!controllerOf(pod));
    }),
  );
});

it.concurrent.each([
  ['patch', Names],
  ['update', ConfigMaps],
])('a key waits for the deletion that its %s of the last finalizer causes', (verb, view) =>
  scene(async ({ client, namespace, proxy, run }) => {
    const metadata = { namespace, name: 'm', finalizers: ['a.io/f'] };
    await client.create(ConfigMaps, { metadata });
    await client.delete(ConfigMaps, metadata);
    let resume;
    const controller = defineController({
      name: 'tester',
      for: view,
      permissions: everything,
      async reconcile(map, { api, requeueAfter }) {
        if (map.metadata.namespace !== namespace) return;
        resume ??= proxy.inject({ verb: 'watch', resource: 'configmaps' }, { type: 'hold' });
        await removeFinalizer(api, view, map, 'a.io/f');
        requeueAfter(0);
      },
    });
    const { manager } = await run([controller]);
    const state = () => manager.explain(ConfigMaps, metadata)[0].state;
    await eventually(() => state() === 'parked');
    await consistently(() => proxy.matching({ verb, namespace }).length === 1, { forMs: 300 });
    resume();
    await eventually(() => state() !== 'parked');
  })(),
);
