import { ClusterRoles } from '@kcm/core';
import { createRole, grants, rule } from '../../parity/credentials.fixture.js';
import { page, stays } from '../page.js';

const { row } = page('clusterrole-aggregation', { controllers: ['clusterrole-aggregation'] });

row("A role was written with its sources' rules, and the last source is deleted", async (scene) => {
  const { cluster } = scene;
  await createRole(cluster, 'last', { labels: ['last'], resources: ['secrets'] });
  await createRole(cluster, 'restored', { selects: ['last'], resources: ['secrets'] });
  await createRole(cluster, 'filled', { selects: ['last'] });
  await grants(cluster, 'filled', ['secrets']);
  await cluster.client.delete(ClusterRoles, { name: 'last' });
  await grants(cluster, 'filled', []);
  const rules = async () => (await cluster.client.get(ClusterRoles, { name: 'restored' })).rules;
  await stays(rules, [rule('secrets')]);
});
