import { expect } from '@jest/globals';
import { ResourceQuotas, Secrets } from '@kcm/core';
import { findsKindsEvery30Seconds } from '../new-kinds.js';
import { becomes, page, stays } from '../page.js';

const { row } = page('resourcequota', { controllers: ['resourcequota'] });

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
