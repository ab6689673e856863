import { ClusterRoles } from '@kcm/core';
import { createRole, createRoleCycle, grants, rule } from '../../parity/credentials.fixture.js';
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

row("Roles select each other, and a rule's source is deleted", async ({ cluster }) => {
  await createRoleCycle(cluster);
  await cluster.client.delete(ClusterRoles, { name: 'source' });
  const rules = async () => (await cluster.client.get(ClusterRoles, { name: 'left' })).rules;
  await stays(rules, [rule('secrets')]);
});
