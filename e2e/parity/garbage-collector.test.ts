import { expect } from '@jest/globals';
import { CustomResourceDefinitions, defineResource, Secrets } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { custom, definitionOf, eventAbout, maker } from './garbage-collector.fixture.js';

const HOLD = 'example.com/hold';
const ClusterRoles = defineResource({
  group: 'rbac.authorization.k8s.io',
  version: 'v1',
  kind: 'ClusterRole',
  plural: 'clusterroles',
  namespaced: false,
});
const [Widgets, Gadgets] = [custom('Widget'), custom('Gadget')];

const { scenario, difference } = parity({
  controllers: ['garbage-collector-controller'],
  cluster: { crds: [Widgets, Gadgets].map(definitionOf) },
});

const NOBODY = { apiVersion: 'v1', kind: 'ConfigMap', name: 'nobody', uid: 'no-such-uid' };
const NOBODY_WIDE = { ...NOBODY, kind: 'Namespace' };

scenario('a background deletion cascades through built-in and custom kinds', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { kind: Widgets, owners: [owner.ref] });
  const grandchild = await make('grandchild', { kind: Secrets, owners: [child.ref] });
  await grandchild.stays();
  await owner.delete();
  await child.goes();
  await grandchild.goes();
});

scenario('an owner that never was, or has another uid, keeps nothing', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const dangling = await make('dangling', { owners: [NOBODY] });
  const outdated = await make('outdated', { owners: [{ ...owner.ref, uid: 'an-earlier-one' }] });
  await dangling.goes();
  await outdated.goes();
});

scenario('a wrong reference to an owner does not harm its true dependents', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const wrong = await make('wrong', { owners: [{ ...owner.ref, name: 'another' }] });
  const right = await make('right', { owners: [owner.ref] });
  await wrong.goes();
  await right.stays();
});

scenario('an object with several owners goes with the last', async (scene) => {
  const make = maker(scene);
  const [a, b, c] = [await make('a'), await make('b'), await make('c')];
  const child = await make('child', { kind: Widgets, owners: [a.ref, b.blocking, c.ref] });
  await a.delete();
  await child.comesToHave([b.blocking, c.ref]);
  await b.delete('Foreground');
  await b.goes();
  await child.comesToHave([c.ref]);
  await c.delete();
  await child.goes();
});

scenario('a foreground deletion waits for blocking dependents at any depth', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { owners: [owner.blocking] });
  const held = await make('held', { owners: [child.blocking], finalizers: [HOLD] });
  const loose = await make('loose', { owners: [owner.ref], finalizers: [HOLD] });
  await owner.delete('Foreground');
  await held.terminates();
  await loose.terminates();
  await Promise.all([owner.stays(), child.stays()]);
  await held.edit({ finalizers: null });
  await owner.goes();
  expect(await child.read()).toBeUndefined();
  expect(await loose.read()).toBeDefined();
});

scenario('clearing blockOwnerDeletion lets the owner go, and no more', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner', { finalizers: [HOLD] });
  const held = await make('held', { owners: [owner.blocking], finalizers: [HOLD] });
  await owner.delete('Foreground');
  await held.terminates();
  await held.edit({ ownerReferences: [owner.ref] });
  await eventually(async () => {
    expect((await owner.read())?.finalizers).toEqual([HOLD]);
  });
});

scenario('a foreground deletion of a cycle ends', async (scene) => {
  const make = maker(scene);
  const a = await make('a');
  const b = await make('b', { owners: [a.blocking] });
  const c = await make('c', { owners: [b.blocking] });
  await a.edit({ ownerReferences: [c.blocking] });
  await a.stays();
  await a.delete('Foreground');
  await Promise.all([a.goes(), b.goes(), c.goes()]);
});

scenario('an orphan deletion frees the dependents and leaves their other owners', async (scene) => {
  const make = maker(scene);
  const [owner, other] = [await make('owner'), await make('other')];
  const only = await make('only', { kind: Widgets, owners: [owner.blocking] });
  const shared = await make('shared', { owners: [owner.ref, other.ref] });
  await only.stays();
  await owner.delete('Orphan');
  await owner.goes();
  await only.comesToHave([]);
  await shared.comesToHave([other.ref]);
  await only.stays();
});

scenario('a dependent with the orphan finalizer is collected without its own', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { owners: [owner.ref], finalizers: ['orphan'] });
  const grandchild = await make('grandchild', { owners: [child.ref] });
  await owner.delete();
  await child.goes();
  await grandchild.comesToHave([]);
});

scenario('a cluster-scoped owner with an awkward name owns at either scope', async (scene) => {
  const make = maker(scene);
  const owner = await make('a b?c#d&é+', { kind: ClusterRoles });
  const wide = await make('x:y?z', { kind: ClusterRoles, owners: [owner.ref, NOBODY_WIDE] });
  const narrow = await make('narrow', { owners: [owner.ref, NOBODY] });
  await wide.comesToHave([owner.ref]);
  await narrow.comesToHave([owner.ref]);
  await owner.delete();
  await wide.goes();
  await narrow.goes();
});

scenario('an owner in another namespace counts as absent, with an event', async (scene) => {
  const { cluster, namespace } = scene;
  const owner = await maker({ cluster, namespace: await cluster.namespace() })('owner');
  const child = await maker(scene)('child', { owners: [owner.ref] });
  await child.goes();
  expect(await eventAbout(cluster, child.ref)).toMatchObject({
    type: 'Warning',
    reason: 'OwnerRefInvalidNamespace',
    source: { component: 'garbage-collector-controller' },
    message: `ownerRef [v1/ConfigMap, namespace: ${namespace}, name: owner, uid: ${owner.ref.uid}] does not exist in namespace "${namespace}"`,
  });
  expect(await owner.read()).toBeDefined();
});

scenario('a cluster-scoped object outlives a namespaced owner, with an event', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  await owner.stays();
  const child = await make('child', { kind: ClusterRoles, owners: [owner.ref] });
  expect(await eventAbout(scene.cluster, child.ref)).toMatchObject({
    reason: 'OwnerRefInvalidNamespace',
    message: `ownerRef [v1/ConfigMap, namespace: , name: owner, uid: ${owner.ref.uid}] does not exist in namespace ""`,
  });
  await owner.delete();
  await child.stays();
});

scenario('an owner that cannot be looked up keeps its dependent untouched', async (scene) => {
  const make = maker(scene);
  const owners = [{ ...NOBODY, apiVersion: 'nowhere.example/v1', uid: 'unknown' }, NOBODY];
  const unknown = await make('unknown', { owners });
  const impossible = await make('impossible', { owners: [{ ...NOBODY, name: '../secrets' }] });
  await (await make('control', { owners: [NOBODY] })).goes();
  await Promise.all([unknown.stays(), impossible.stays()]);
  await unknown.comesToHave(owners);
});

scenario('a kind may be named in lower case', async (scene) => {
  await (await maker(scene)('child', { owners: [{ ...NOBODY, kind: 'configmap' }] })).goes();
});

scenario(
  'deleting a CRD collects the dependents of its objects',
  async (scene) => {
    const make = maker(scene);
    const owner = await make('owner', { kind: Gadgets });
    const child = await make('child', { owners: [owner.ref] });
    await child.stays();
    await scene.cluster.client.delete(CustomResourceDefinitions, { name: Gadgets.id });
    await child.goes();
  },
  { alone: true },
);

difference('an owner named at a version that is not served is found at another', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner', { kind: Widgets });
  const old = { ...owner.ref, apiVersion: 'example.com/v1alpha1' };
  const child = await make('child', { owners: [old, NOBODY] });
  await child.comesToHave([old]);
  await owner.delete();
  await child.goes();
});

difference('a foreground cascade honours an orphan finalizer on its way', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { owners: [owner.blocking], finalizers: ['orphan'] });
  const grandchild = await make('grandchild', { owners: [child.blocking] });
  await owner.delete('Foreground');
  await owner.goes();
  await grandchild.comesToHave([]);
});

difference('a dependent that is already waiting is not taken for a cycle', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { owners: [owner.blocking] });
  const waiting = await make('waiting', { owners: [child.blocking] });
  const held = await make('held', { owners: [waiting.blocking], finalizers: [HOLD] });
  await waiting.delete('Foreground');
  await held.terminates();
  await owner.delete('Foreground');
  await child.terminates();
  await owner.stays();
  await held.edit({ finalizers: null });
  await owner.goes();
});

difference('an object that owns itself can be deleted in the foreground', async (scene) => {
  const self = await maker(scene)('self');
  await self.edit({ ownerReferences: [self.blocking] });
  await self.stays();
  await self.delete('Foreground');
  await self.goes();
});

difference('an object that cannot be collected blocks no foreground deletion', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { kind: ClusterRoles, owners: [owner.blocking] });
  await child.stays();
  await owner.delete('Foreground');
  await owner.goes();
  await child.stays();
});
