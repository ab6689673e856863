import { expect } from '@jest/globals';
import { ClusterRoles, Secrets } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { maker } from '../../parity/garbage-collector.fixture.js';
import { findsKindsEvery30Seconds } from '../new-kinds.js';
import { eventCounts, page, stays } from '../page.js';

const { row } = page('garbage-collector', {
  controllers: ['garbagecollector'],
  ready: /Proceeding to collect garbage/,
  flags: ['--vmodule=garbagecollector=5'],
  serves: true,
});
const remains = (object) => stays(async () => (await object.read())?.uid, object.ref.uid);

row('A new CRD', findsKindsEvery30Seconds);

row('An owner named at a version that is not served', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { owners: [{ ...owner.ref, apiVersion: 'v1beta1' }] });
  const sibling = await make('sibling', { owners: [owner.ref] });
  await owner.delete();
  await sibling.goes();
  await remains(child);
});

row('An owner that cannot be looked up', async (scene) => {
  const owner = { apiVersion: 'v1', kind: 'Unheard', name: 'owner', uid: 'unheard' };
  await maker(scene)('child', { owners: [owner] });
  await eventually(() => /unable to get REST mapping for v1\/Unheard/.test(scene.go.output()));
  await stays(() => eventCounts(scene.namespace), {});
});

row('Orphan deletion', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const release = scene.go.proxy.inject({ verb: 'watch', resource: 'secrets' }, { type: 'hold' });
  const unseen = await make('unseen', { kind: Secrets, owners: [owner.ref] });
  await owner.delete('Orphan');
  await owner.goes();
  release();
  await unseen.goes();
});

row('A foreground cascade meets an orphan finalizer', async (scene) => {
  const make = maker(scene);
  const owner = await make('owner');
  const child = await make('child', { owners: [owner.blocking], finalizers: ['orphan'] });
  const grandchild = await make('grandchild', { owners: [child.blocking] });
  await owner.delete('Foreground');
  await grandchild.goes();
});

row('A cycle in a foreground deletion', async (scene) => {
  const make = maker(scene);
  // A chain, with no cycle in it.
  const owner = await make('owner');
  const child = await make('child', { owners: [owner.blocking] });
  const waiting = await make('waiting', { owners: [child.blocking] });
  const held = await make('held', { owners: [waiting.blocking], finalizers: ['example.com/hold'] });
  await waiting.delete('Foreground');
  await held.terminates();
  await owner.delete('Foreground');
  await child.comesToHave([{ ...owner.ref, blockOwnerDeletion: false }]);
  await owner.goes();
});

row('An object that owns itself, deleted in the foreground', async (scene) => {
  const self = await maker(scene)('self');
  await self.edit({ ownerReferences: [self.blocking] });
  await self.delete('Foreground');
  await stays(async () => (await self.read()).finalizers, ['foregroundDeletion'], 45_000);
});

for (const [name, recipe] of Object.entries({
  'from the wrong scope': (reference) => ({ kind: ClusterRoles, owners: [reference] }),
  'to a wrong kind': (reference) => ({ owners: [{ ...reference, kind: 'Wrong' }] }),
})) {
  row(`A blocking reference ${name}`, async (scene) => {
    const make = maker(scene);
    const owner = await make('owner');
    const child = await make('child', recipe(owner.blocking));
    await remains(child);
    await owner.delete('Foreground');
    await remains(owner);
    await child.delete();
    await owner.goes();
  });
}

row('The garbage_collector_graph_changes queue', async ({ go }) => {
  expect(await go.metrics()).toMatch(
    /^workqueue_adds_total\{name="garbage_collector_graph_changes"\} [1-9]/m,
  );
});
