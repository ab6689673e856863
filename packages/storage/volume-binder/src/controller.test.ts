import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import {
  Events,
  PersistentVolumeClaims as Claims,
  PersistentVolumes as Volumes,
  Pods,
  StorageClasses,
} from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { persistentVolumeBinder } from './controller.js';
import { claimOf, volumeOf } from './objects.fixture.js';

const WRITE_VOLUME = { verb: 'update', resource: 'persistentvolumes' };
const RECYCLE = { persistentVolumeReclaimPolicy: 'Recycle' };
const watchOf = (resource) => ({ verb: 'watch', resource });

let cluster, client, running, proxy;
beforeAll(async () => {
  cluster = await startCluster();
  client = cluster.client;
});
afterAll(() => cluster?.stop());
afterEach(async () => {
  proxy?.heal();
  await running?.stop();
  for (const kind of [Claims, Volumes, Pods]) {
    await Promise.all(
      (await client.list(kind)).items.map(({ metadata }) => client.delete(kind, metadata)),
    );
  }
});

/** The clock stands still unless a test moves it, so nothing here is the work of a periodic sweep. */
async function setUp(options = {}) {
  const namespace = await cluster.namespace();
  const [clock, registry] = [new VirtualClock(), new Registry()];
  proxy = await cluster.proxy();
  const at = (name) => ({ namespace, name });
  const stage = {
    ...{ namespace, clock, registry, at },
    async start(more = {}) {
      await running?.stop();
      const settings = { kubeconfig: proxy.kubeconfig, clock, registry, ...more };
      running = await cluster.run([persistentVolumeBinder.with(options)], settings);
    },
    async volume(...args) {
      await client.create(Volumes, volumeOf(...args));
      await stage.phase(args[0], 'Available');
    },
    claim: (name, size, spec) => client.create(Claims, claimOf(name, size, spec, { namespace })),
    phase: (name, phase) =>
      cluster.eventually(Volumes, { name }, ({ status }) => status.phase === phase),
    stays: (name, phase) =>
      consistently(
        async () => expect((await client.get(Volumes, { name })).status.phase).toBe(phase),
        { forMs: 250 },
      ),
    bound: async (name) =>
      (await cluster.eventually(Claims, at(name), ({ status }) => status.phase === 'Bound')).spec
        .volumeName,
    notes: (kind, name) =>
      running.manager
        .explain(kind, kind.namespaced ? at(name) : { name })
        .flatMap(({ notes }) => notes),
    says: (kind, name, pattern) =>
      eventually(() => expect(stage.notes(kind, name).join('\n')).toMatch(pattern)),
    hears: (reason, pattern, type) =>
      eventually(async () => {
        await clock.advance(50);
        const { items } = await client.list(Events, {
          fieldSelector: `reason=${reason},type=${type}`,
        });
        expect(items.map(({ message }) => message).join('\n')).toMatch(pattern);
      }),
    /** Keeps the clock moving in small steps, for the sake of back-offs. */
    ticking: (check) => eventually(async () => (await clock.advance(50), check())),
    async release(name, spec, size = '1Gi') {
      await stage.volume(name, size, spec);
      await stage.claim('old');
      await stage.bound('old');
      await client.delete(Claims, at('old'));
    },
    scrubber: (name, check) =>
      cluster.eventually(Pods, { namespace: 'default', name: `recycler-for-${name}` }, check),
    end: ({ metadata }, status) =>
      client.patch(Pods, metadata, { status }, { subresource: 'status' }),
  };
  await stage.start();
  return stage;
}

it('binds a claim as soon as its volume appears, with five writes and no live read', async () => {
  const { claim, bound, says } = await setUp();
  await claim('data');
  await says(Claims, 'data', /no persistent volumes available/);
  await client.create(Volumes, volumeOf('late'));
  expect(await bound('data')).toBe('late');
  await eventually(() => running.manager.status().isIdle);
  const resource = ['persistentvolumes', 'persistentvolumeclaims'];
  const requests = proxy.matching({ verb: ['get', 'update'], resource });
  expect(
    requests.map((one) => `${one.resource.slice(10)} ${one.subresource ?? ''}`.trim()),
  ).toEqual(['volumes status', 'volumes', 'volumes status', 'volumeclaims', 'volumeclaims status']);
});

it('gives many claims a volume each without one conflict, while its cache of volumes lags', async () => {
  const { volume, claim, bound } = await setUp();
  const names = Array.from({ length: 12 }, (_, i) => `n${i}`);
  await Promise.all(names.map((name) => volume(name)));
  await eventually(() => running.manager.status().isIdle);
  proxy.inject(watchOf('persistentvolumes'), { type: 'hold' });
  await Promise.all(names.map((name) => claim(name)));
  expect((await Promise.all(names.map(bound))).sort()).toEqual(names.toSorted());
  expect(proxy.requests.filter(({ code }) => code === 409)).toEqual([]);
});

it('holds a volume for its claim while the outcome of the write is unknown', async () => {
  const { volume, claim, bound, ticking } = await setUp();
  await Promise.all([volume('a'), volume('b', '2Gi')]);
  await eventually(() => running.manager.status().isIdle);
  const failure = proxy.inject({ ...WRITE_VOLUME, name: 'a' }, { type: 'refuse', code: 504 });
  await claim('first');
  await eventually(() => failure.hits > 0);
  await claim('second');
  expect(await bound('second')).toBe('b');
  failure();
  await ticking(async () => (await client.get(Volumes, { name: 'a' })).status.phase === 'Bound');
  expect(await bound('first')).toBe('a');
});

it.each([
  ['persistentvolumes', 'status'],
  ['persistentvolumeclaims', undefined],
  ['persistentvolumeclaims', 'status'],
])('finishes a binding that stopped before the write to %s %s', async (resource, subresource) => {
  const { volume, claim, bound, phase, start } = await setUp();
  await volume('chosen', '2Gi');
  const match = (one) =>
    one.verb === 'update' &&
    one.resource === resource &&
    (one.subresource || undefined) === subresource;
  const refusal = proxy.inject(match, { type: 'refuse', code: 403 });
  await claim('data');
  await eventually(() => refusal.hits > 0);
  await running.stop();
  refusal();
  const { metadata } = await client.create(Volumes, volumeOf('better'));
  await client.patch(
    Volumes,
    metadata,
    { status: { phase: 'Available' } },
    { subresource: 'status' },
  );
  await start();
  expect(await bound('data')).toBe('chosen');
  await phase('chosen', 'Bound');
});

it('does not release the volume of a claim that its cache lacks, nor when the live read fails', async () => {
  const { claim, at, says, stays, bound, ticking } = await setUp();
  const catchUp = proxy.inject(watchOf('persistentvolumeclaims'), { type: 'hold' });
  const refusal = proxy.inject(
    { verb: 'get', resource: 'persistentvolumeclaims' },
    { type: 'refuse', code: 403 },
  );
  const { metadata } = await claim('data');
  const spec = {
    claimRef: { ...at('data'), uid: metadata.uid },
    persistentVolumeReclaimPolicy: 'Delete',
  };
  await client.create(Volumes, volumeOf('new', '1Gi', spec));
  await eventually(() => refusal.hits > 0);
  refusal();
  await ticking(() =>
    proxy.matching({ verb: 'get', name: 'data' }).some(({ code }) => code === 200),
  );
  await says(Volumes, 'new', /exists, though the cache/);
  await stays('new', 'Pending');
  catchUp();
  expect(await bound('data')).toBe('new');
});

it('does not call a claim lost whose volume its cache lacks', async () => {
  const { namespace, says, bound } = await setUp();
  const catchUp = proxy.inject(watchOf('persistentvolumes'), { type: 'hold' });
  await client.create(Volumes, volumeOf('restored'));
  const metadata = { namespace, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } };
  await client.create(Claims, claimOf('data', '1Gi', { volumeName: 'restored' }, metadata));
  await says(Claims, 'data', /Waiting for the cache/);
  expect(proxy.matching({ verb: 'update', resource: 'persistentvolumeclaims' })).toEqual([]);
  catchUp();
  await bound('data');
});

it.each([
  ['free', {}, false],
  ['named', { volumeName: 'v' }, false],
  ['reserved', {}, true],
])('gives no %s volume to a claim that is being deleted', async (_name, spec, isReserved) => {
  const { namespace, at, volume, says, stays } = await setUp();
  await client.create(
    Claims,
    claimOf('data', '1Gi', spec, { namespace, finalizers: ['a.example/b'] }),
  );
  await client.delete(Claims, at('data'));
  await says(Claims, 'data', /being deleted|waiting for the volume/);
  await eventually(() => running.manager.status().isIdle);
  await volume('v', '1Gi', isReserved ? { claimRef: at('data') } : {});
  await says(Claims, 'data', /being deleted/);
  await stays('v', 'Available');
  await client.patch(Claims, at('data'), { metadata: { finalizers: null } });
});

it('explains which volumes came close, and which provisioner or pod a claim waits for', async () => {
  const { namespace, volume, claim, notes, says, registry } = await setUp();
  const wanted = { storageClassName: 'fast' };
  await client.create(StorageClasses, { metadata: { name: 'fast' }, provisioner: 'd.io' });
  await Promise.all([
    volume('small', '1Gi', wanted),
    volume('slow', '3Gi', { accessModes: ['ReadOnlyMany'] }),
    volume('taken', '2Gi', { ...wanted, claimRef: { namespace: 'x', name: 'y' } }),
    volume('far', '1Gi', { accessModes: ['ReadOnlyMany'] }),
  ]);
  await claim('data', '2Gi', wanted);
  await eventually(() =>
    expect(notes(Claims, 'data')).toEqual([
      expect.stringContaining("the external provisioner 'd.io'"),
      'Volume small holds 1Gi, less than 2Gi.',
      'Volume taken is reserved for the claim x/y.',
      'Volume slow has the class "", not "fast", and lacks ReadWriteOnce.',
    ]),
  );
  const lazy = { provisioner: 'd.io', volumeBindingMode: 'WaitForFirstConsumer' };
  await client.create(StorageClasses, { metadata: { name: 'lazy' }, ...lazy });
  await claim('later', '1Gi', { storageClassName: 'lazy' });
  await says(Claims, 'later', /waiting for first consumer/);
  const volumes = [{ name: 'v', persistentVolumeClaim: { claimName: 'later' } }];
  const spec = { containers: [{ name: 'app', image: 'app' }], volumes };
  await client.create(Pods, { metadata: { namespace, name: 'db' }, spec });
  await says(Claims, 'later', /waiting for pod db to be scheduled/);

  await client.create(Volumes, volumeOf('made', '2Gi', wanted));
  await eventually(async () =>
    expect((await registry.metrics()).split('\n')).toEqual(
      expect.arrayContaining([
        'pv_collector_bound_pv_count{storage_class="fast"} 1',
        'pv_collector_unbound_pv_count{storage_class="fast"} 2',
        `pv_collector_unbound_pvc_count{namespace="${namespace}",storage_class="lazy",volume_attributes_class=""} 1`,
        'pv_collector_total_pv_count{plugin_name="kubernetes.io/nfs",volume_mode="Filesystem"} 5',
        'volume_operation_total_seconds_count{plugin_name="d.io",operation_name="provision"} 1',
      ]),
    ),
  );
});

it('scrubs with the template and deadline that the flags give, and again after a failure', async () => {
  const nfsTemplateFile = join(cluster.directory, 'scrubber.yaml');
  const spec =
    '{restartPolicy: Never, volumes: [{name: disk}], containers: [{name: c, image: mine}]}';
  await writeFile(nfsTemplateFile, `kind: Pod\nspec: ${spec}\n`);
  const { release, scrubber, end, phase, clock, says } = await setUp({
    nfsTemplateFile,
    nfsSecondsPerGi: 100,
  });
  await release('v', RECYCLE, '5Gi');
  const first = await scrubber('v');
  expect(first.spec).toMatchObject({
    activeDeadlineSeconds: 500,
    containers: [{ image: 'mine' }],
    volumes: [{ name: 'disk', nfs: { server: 'nfs.invalid', path: '/export' } }],
  });
  await end(first, { phase: 'Failed', message: 'no route' });
  expect((await phase('v', 'Failed')).status.message).toBe('Recycle failed: no route');
  await says(Volumes, 'v', /tried again/);
  await clock.advance(15_000);
  await end(await scrubber('v', ({ metadata }) => metadata.uid !== first.metadata.uid), {
    phase: 'Succeeded',
  });
  const recycled = await phase('v', 'Available');
  expect([recycled.spec.claimRef, recycled.status.message]).toEqual([undefined, undefined]);

  await writeFile(nfsTemplateFile, 'kind: Pod');
  await expect(persistentVolumeBinder.with({ nfsTemplateFile }).validate()).rejects.toThrow(
    /scrubber.yaml is unusable: it has no spec.volumes/,
  );
});

it('takes no pod that it did not make as proof that a volume is clean', async () => {
  const { release, scrubber, end, stays } = await setUp();
  const metadata = { namespace: 'default', name: 'recycler-for-v' };
  const other = await client.create(Pods, {
    metadata,
    spec: { containers: [{ name: 'c', image: 'c' }] },
  });
  await end(other, { phase: 'Succeeded' });
  await release('v', RECYCLE);
  await scrubber('v', (pod) => pod.metadata.uid !== other.metadata.uid);
  await stays('v', 'Released');
});

it('binds no volume while its scrubber is there, and calls the scrub off when the claimRef is removed', async () => {
  const { release, scrubber, claim, bound, stays, says } = await setUp();
  await release('v', RECYCLE);
  const { metadata } = await scrubber('v');
  await client.patch(Pods, metadata, { metadata: { finalizers: ['a.example/b'] } });
  await client.patch(Volumes, { name: 'v' }, { spec: { claimRef: null } });
  await scrubber('v', (pod) => !!pod.metadata.deletionTimestamp);
  await claim('new', '1Gi', { volumeName: 'v' });
  await says(Claims, 'new', /being scrubbed/);
  await stays('v', 'Released');
  await client.patch(Pods, metadata, { metadata: { finalizers: null } });
  expect(await bound('new')).toBe('v');
});

it('keeps a scrubbed volume back while a scrubber of unknown outcome may still start', async () => {
  const { release, scrubber, end, phase, stays, says, clock } = await setUp();
  proxy.inject({ verb: 'create', resource: 'pods' }, { type: 'refuse', code: 504, times: 1 });
  await release('v', RECYCLE);
  await says(Volumes, 'v', /tried again/);
  await clock.advance(15_000);
  await end(await scrubber('v'), { phase: 'Succeeded' });
  await says(Volumes, 'v', /may still take effect/);
  await stays('v', 'Failed');
  await clock.advance(45_000);
  await phase('v', 'Available');
});

it('reports a volume of its own for each claim in a dry run, and comes to rest', async () => {
  const { volume, claim, start, stays } = await setUp();
  await Promise.all([volume('a'), volume('b')]);
  await running.stop();
  await Promise.all([claim('one'), claim('two')]);
  const named = new Set();
  await start({ dryRun: ({ body }) => body.spec.volumeName && named.add(body.spec.volumeName) });
  await eventually(() => running.manager.status().isIdle);
  expect([...named].sort()).toEqual(['a', 'b']);
  await stays('a', 'Available');
});

it('says that a volume is refused, takes another, and comes back to it when there is no other', async () => {
  const { volume, claim, bound, hears, phase, ticking, clock } = await setUp();
  await Promise.all([volume('odd'), volume('good', '2Gi')]);
  await eventually(() => running.manager.status().isIdle);
  const refusal = proxy.inject({ ...WRITE_VOLUME, name: 'odd' }, { type: 'refuse', code: 422 });
  await claim('first');
  await hears('FailedBinding', /from the fault proxy/, 'Warning');
  await ticking(async () => !!(await client.get(Volumes, { name: 'good' })).spec.claimRef);
  expect(await bound('first')).toBe('good');
  await Promise.all([claim('second'), claim('third')]);
  await ticking(() => refusal.hits === 3);
  await consistently(() => ticking(() => true).then(() => refusal.hits === 3), { forMs: 250 });
  refusal();
  await clock.advance(15_000);
  await ticking(async () => !!(await client.get(Volumes, { name: 'odd' })).spec.claimRef);
  await phase('odd', 'Bound');
});

it("stops an earlier leader's scrubber before it binds that volume", async () => {
  const { release, scrubber, claim, bound, says, start } = await setUp();
  await release('v', RECYCLE);
  const { metadata } = await scrubber('v');
  await client.patch(Pods, metadata, { metadata: { finalizers: ['a.example/b'] } });
  await running.stop();
  await client.patch(Volumes, { name: 'v' }, { spec: { claimRef: null } });
  await claim('new', '1Gi', { volumeName: 'v' });
  await start();
  await says(Claims, 'new', /being scrubbed/);
  await scrubber('v', (pod) => !!pod.metadata.deletionTimestamp);
  await client.patch(Pods, metadata, { metadata: { finalizers: null } });
  expect(await bound('new')).toBe('v');
});

it('deletes a hostPath volume and its directory, but not in a dry run, and not through a link', async () => {
  const { release, phase, start, at, volume, claim, bound, registry } = await setUp();
  const path = await mkdtemp('/tmp/kcm-host-path-');
  const outside = await mkdtemp('/var/tmp/kcm-host-path-');
  const spec = (path) => ({
    nfs: undefined,
    hostPath: { path },
    persistentVolumeReclaimPolicy: 'Delete',
  });
  try {
    await mkdir(join(outside, 'data'));
    await symlink(outside, join(path, 'link'));
    await release('linked', spec(join(path, 'link/data')));
    expect((await phase('linked', 'Failed')).status.message).toMatch(/through a link/);
    await client.delete(Volumes, { name: 'linked' });

    await volume('v', '1Gi', spec(path));
    await claim('data');
    await bound('data');
    await running.stop();
    await client.delete(Claims, at('data'));
    const released = { status: { phase: 'Released' } };
    await client.patch(Volumes, { name: 'v' }, released, { subresource: 'status' });
    const verbs = [];
    await start({ dryRun: ({ verb }) => verbs.push(verb) });
    await eventually(() => verbs.includes('delete'));
    expect(existsSync(path)).toBe(true);

    await start();
    await eventually(async () => !(await client.get(Volumes, { name: 'v' })));
    expect([existsSync(path), existsSync(join(outside, 'data'))]).toEqual([false, true]);
    expect(await registry.metrics()).toContain(
      'storage_operation_duration_seconds_count{volume_plugin="kubernetes.io/host-path",operation_name="volume_delete",status="success",migrated="false"} 1',
    );
  } finally {
    await Promise.all([path, outside].map((one) => rm(one, { recursive: true, force: true })));
  }
});

it('makes no hostPath volume unless the flag allows it', async () => {
  const { claim, says } = await setUp();
  const provisioner = 'kubernetes.io/host-path';
  await client.create(StorageClasses, { metadata: { name: 'local' }, provisioner });
  await claim('data', '1Gi', { storageClassName: 'local' });
  await says(Claims, 'data', /"kubernetes.io\/host-path" is disabled/);
});

it("repeats a scrubber's events on its volume", async () => {
  const { release, scrubber, hears } = await setUp();
  await release('v', RECYCLE);
  const { namespace, name, uid } = (await scrubber('v')).metadata;
  await client.create(Events, {
    metadata: { namespace, name },
    involvedObject: { kind: 'Pod', namespace, name, uid },
    type: 'Warning',
    message: 'no route',
  });
  await hears('RecyclerPod', /^Recycler pod: no route$/, 'Warning');
});
