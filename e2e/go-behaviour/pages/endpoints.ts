import { Endpoints, Services } from '@kcm/core';
import { stage } from '../../parity/endpointslice.fixture.js';
import { becomes, page, settlesAt, stays, touch } from '../page.js';

const { row, rowAlone } = page('endpoints', { controllers: ['endpoint'] });

row("Another program's edit to managed Endpoints", async (scene) => {
  const { client, at, pod, service } = stage(scene);
  const subsets = async () => (await client.get(Endpoints, at('web'))).subsets?.length;
  await pod(1);
  await service();
  await settlesAt(subsets, 1);
  await client.patch(Endpoints, at('web'), { subsets: null });
  await stays(subsets, undefined);
  await touch(Services, at('web'));
  await becomes(subsets, 1);
});

rowAlone('Hand-written Endpoints that have no Service', async ({ cluster, namespace, start }) => {
  const metadata = { namespace, name: 'by-hand' };
  await cluster.client.create(Endpoints, { metadata });
  await start();
  await becomes(() => cluster.client.get(Endpoints, metadata), undefined);
});
