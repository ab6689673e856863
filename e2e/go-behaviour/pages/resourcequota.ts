import { expect } from '@jest/globals';
import { ResourceQuotas, Secrets } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { findsKindsEvery30Seconds } from '../new-kinds.js';
import { becomes, page, stays } from '../page.js';

const { row, rowAlone } = page('resourcequota', { controllers: ['resourcequota'] });

row('The charge of a create that failed', async ({ cluster: { client }, namespace }) => {
  const metadata = { namespace, name: 'one' };
  const used = async () => (await client.get(ResourceQuotas, metadata)).status.used?.secrets;
  await client.create(Secrets, { metadata });
  await client.create(ResourceQuotas, { metadata, spec: { hard: { secrets: '5' } } });
  await becomes(used, '1');
  await stays(used, '1');
  await expect(client.create(Secrets, { metadata })).rejects.toThrow('already exists');
  await stays(used, '2', 15_000);
  await client.patch(ResourceQuotas, metadata, { spec: { hard: { secrets: '6' } } });
  await becomes(used, '1');
});

row('A new CRD', findsKindsEvery30Seconds);

const usageOf =
  ({ client }, at) =>
  async () =>
    (await client.get(ResourceQuotas, at)).status.used;

rowAlone('A recount while the cache lags', async ({ cluster, namespace, start }) => {
  const { client } = cluster;
  const metadata = { namespace, name: 'one' };
  const secret = (name) => client.create(Secrets, { metadata: { namespace, name } });
  const go = await start({ flags: ['--resource-quota-sync-period=2s'] });
  await client.create(ResourceQuotas, { metadata, spec: { hard: { secrets: '1' } } });
  await becomes(usageOf(cluster, metadata), { secrets: '0' });
  go.proxy.inject({ verb: 'watch', resource: 'secrets' }, { type: 'hold' });
  await eventually(() => secret('first'));
  await eventually(() => secret('second'));
  expect((await client.list(Secrets, { namespace })).items).toHaveLength(2);
});

rowAlone('A kind that cannot be listed', async ({ cluster, namespace, start }) => {
  const metadata = { namespace, name: 'one' };
  await cluster.client.create(ResourceQuotas, { metadata, spec: { hard: { secrets: '1' } } });
  let allow;
  await start({
    ready: /Starting resource quota controller/,
    prepare(_, proxy) {
      allow = proxy.inject(
        { verb: 'list', resource: 'podtemplates' },
        { type: 'refuse', code: 500 },
      );
    },
  });
  await stays(usageOf(cluster, metadata), undefined, 45_000);
  allow();
  await becomes(usageOf(cluster, metadata), { secrets: '0' }, { timeoutMs: 120_000 });
});
