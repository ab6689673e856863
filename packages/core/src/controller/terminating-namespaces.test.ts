import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { eventually, startCluster } from '@kcm/envtest';
import { allow, ConfigMaps, defineController, hasReason, Namespaces, Secrets } from '../index.js';
import { VirtualClock } from '../time/virtual-clock.js';

let cluster;
beforeAll(async () => (cluster = await startCluster()));
afterAll(() => cluster.stop());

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
