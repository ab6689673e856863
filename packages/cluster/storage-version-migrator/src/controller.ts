import {
  allow,
  anything,
  defineController,
  indexed,
  keyOf,
  option,
  StorageVersionMigrations,
  subresource,
} from '@kcm/core';
import { byPendingResource } from './migration.js';
import { reconcile, type Memory } from './reconcile.js';

/** Carries out StorageVersionMigrations, which have every object of a resource stored anew. */
export const storageVersionMigrator = defineController({
  name: 'storage-version-migrator-controller',
  eventSource: false,
  for: indexed(StorageVersionMigrations, byPendingResource),
  options: {
    migrator: option.gate('StorageVersionMigrator', false, 'Carries out StorageVersionMigrations.'),
  },
  enabled: ({ migrator }) => migrator,
  permissions: [
    allow(anything, 'list', 'watch', 'patch'),
    allow(subresource(StorageVersionMigrations, 'status'), 'update'),
  ],
  memory: (): Memory => ({}),

  async setup({ caches: { primary: migrations }, watchKinds }, queue) {
    // The default view, so that these are the garbage collector's watches wherever it has one.
    const kinds = await watchKinds({
      wants: ({ id }) => migrations.count(byPendingResource, id) > 0,
      needsGroup: () => false,
    });
    await kinds.follow({
      // What is written during a migration is in the new form already.
      changed: () => undefined,
      loaded({ view }) {
        for (const one of migrations.by(byPendingResource, view.id)) queue.add(keyOf(one.metadata));
      },
    });
    return kinds;
  },
  reconcile,
});
