import { conditionOf, ServiceCIDRs } from '@kcm/core';
import { makeAddress } from '../../parity/nodes.fixture.js';
import { becomes, page } from '../page.js';

const { row } = page('node-networks', { controllers: ['service-cidr-controller'] });

row('Two deleted ServiceCIDRs that overlap', async ({ cluster }) => {
  const { client } = cluster;
  const twins = [{ name: 'twin-a' }, { name: 'twin-b' }];
  for (const metadata of twins) {
    await client.create(ServiceCIDRs, { metadata, spec: { cidrs: ['10.203.0.0/24'] } });
    await cluster.eventually(ServiceCIDRs, metadata, (one) => Boolean(conditionOf(one, 'Ready')));
  }
  await makeAddress(cluster, '10.203.0.5');
  await Promise.all(twins.map((at) => client.delete(ServiceCIDRs, at)));
  await becomes(
    () => Promise.all(twins.map((at) => client.get(ServiceCIDRs, at))),
    [undefined, undefined],
  );
});
