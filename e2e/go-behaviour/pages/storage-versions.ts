import { Secrets, StorageVersionMigrations } from '@kcm/core';
import { GATES, migrate, reaches } from '../../parity/gated.fixture.js';
import { page, stays, touch } from '../page.js';

const { row } = page('storage-versions', {
  controllers: ['storage-version-migrator-controller', 'garbagecollector'],
  flags: [GATES],
  ready: /Proceeding to collect garbage/,
});

const conditionsOf = async ({ client }, { metadata }) =>
  ((await client.get(StorageVersionMigrations, metadata)).status?.conditions ?? []).map(
    ({ type }) => type,
  );

row('The migration of a resource that is not served', async ({ cluster }) => {
  const migration = await migrate(cluster, { group: 'apps', version: 'v1', plural: 'nothings' });
  await stays(() => conditionsOf(cluster, migration), [], 20_000);
});

row('A resource that nobody writes', async ({ cluster, namespace }) => {
  const { metadata } = await cluster.client.create(Secrets, {
    metadata: { namespace, name: 'one' },
  });
  const migration = await migrate(cluster, Secrets);
  await stays(
    async () => (await conditionsOf(cluster, migration)).includes('Succeeded'),
    false,
    20_000,
  );
  await touch(Secrets, metadata);
  await reaches(cluster, migration, 'Succeeded');
});
