import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { eventually, startCluster } from '@kcm/envtest';
import {
  allow,
  ConfigMaps,
  defineController,
  definePeriodicController,
  hasReason,
  isTerminating,
  ServiceAccounts,
  Namespaces,
  Secrets,
} from '../index.js';
import { VirtualClock } from '../time/virtual-clock.js';

let cluster;
beforeAll(async () => (cluster = await startCluster()));
afterAll(() => cluster.stop());

it("shows a dry run's reconcile what its own deletes would leave", async () => {
  const namespace = await cluster.namespace();
  for (const [name, finalizers] of [
    ['held', ['example.com/hold']],
    ['loose', []],
    ['other', []],
  ]) {
    await cluster.client.create(ConfigMaps, { metadata: { namespace, name, finalizers } });
  }
  const seen = [];
  const deleter = definePeriodicController({
    name: 'deleter',
    periodMs: 3_600_000,
    permissions: [allow(ConfigMaps, 'list', 'delete', 'deletecollection')],
    async run({ api }) {
      const look = async () => {
        const { items } = await api.list(ConfigMaps, { namespace });
        seen.push(items.map((one) => one.metadata.name + (isTerminating(one) ? '!' : '')).join());
        return items;
      };
      await api.delete(ConfigMaps, (await look())[1]);
      await look();
      await api.deleteCollection(ConfigMaps, namespace);
      await look();
    },
  });
  // A dry run does not make it.
  const account = { namespace: 'kube-system', name: deleter.serviceAccount };
  await cluster.client.create(ServiceAccounts, { metadata: account });
  const running = await cluster.run([deleter], { dryRun: () => undefined });
  await eventually(() => seen.length === 3);
  await running.stop();
  expect(seen).toEqual(['held,loose,other', 'held,other', 'held!']);
});

it('sends no create to a terminating namespace, and tries again in case it has been made anew', async () => {
  const { client } = cluster;
  const namespace = await cluster.namespace();
  const at = { namespace, name: 'settings' };
  await client.create(Secrets, { metadata: at });
  await client.delete(Namespaces, { name: namespace });
  let refusals = 0;
  const copier = defineController({
    name: 'copier',
    for: Secrets.select(),
    watches: { namespaces: Namespaces.select() },
    permissions: [allow(ConfigMaps, 'create')],
    async reconcile(secret, { api, events }) {
      events.normal(Secrets, secret, 'Copying', 'Making a ConfigMap');
      await api.create(ConfigMaps, { metadata: at }).catch((error) => {
        if (hasReason(error, 'NamespaceTerminating')) refusals++;
      });
    },
  });
  const [proxy, clock] = [await cluster.proxy(), new VirtualClock()];
  await cluster.run([copier], { kubeconfig: proxy.kubeconfig, clock });
  await eventually(async () => {
    await clock.advance(5000);
    return refusals >= 3;
  });
  expect(proxy.matching({ verb: 'create', namespace })).toEqual([]);

  const old = await client.get(Namespaces, { name: namespace });
  await client.update(Namespaces, { ...old, spec: {} }, { subresource: 'finalize' });
  await client.create(Namespaces, { metadata: { name: namespace } });
  await eventually(async () => {
    await clock.advance(5000);
    return (await client.get(ConfigMaps, at)) !== undefined;
  });
});
