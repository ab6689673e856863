import {
  allow,
  anything,
  defineController,
  indexed,
  neededOnlyWith,
  keyOf,
  option,
  ResourceQuotas,
  subresource,
} from '@kcm/core';
import { pods } from './evaluators/pods.js';
import { isCountable, viewOf } from './evaluators/registry.js';
import { byLimitedResource } from './limits.js';
import { reconcile } from './reconcile.js';
import { Tallies } from './tallies.js';
import { RecentCharges } from './used.js';

/** Keeps each ResourceQuota's status, by which admission accepts or refuses objects. */
export const resourceQuotaController = defineController({
  name: 'resourcequota-controller',
  aliases: ['resourcequota'],
  queueName: 'resourcequota_primary',
  for: indexed(ResourceQuotas, byLimitedResource),
  // Declared so that the shared cache of pods has these fields, and a quota needs no second one.
  watches: { pods: neededOnlyWith(pods.view, ResourceQuotas) },
  options: {
    workers: option.integer(
      'concurrent-resource-quota-syncs',
      5,
      'How many quotas are brought up to date at once.',
      { min: 1 },
    ),
    syncPeriod: option.duration(
      'resource-quota-sync-period',
      '5m',
      'How often each quota is checked though nothing has changed. 0 is never.',
    ),
  },
  permissions: [allow(anything, 'list'), allow(subresource(ResourceQuotas, 'status'), 'update')],
  resyncMs: ({ syncPeriod }) => syncPeriod,
  memory: () => new RecentCharges(),

  async setup({ caches: { primary: quotas }, watchKinds, clock }, queue) {
    const tallies = new Tallies(clock);
    const kinds = await watchKinds({
      wants: (resource) =>
        isCountable(resource) && quotas.count(byLimitedResource, resource.id) > 0,
      viewOf,
      // A quota that names such a group says so itself.
      needsGroup: () => false,
    });
    await kinds.follow({
      changed(view, current, previous) {
        for (const key of tallies.record(view, current, previous)) queue.add(key);
      },
      loaded({ view }) {
        for (const quota of quotas.by(byLimitedResource, view.id)) queue.add(keyOf(quota.metadata));
      },
    });
    return { kinds, tallies };
  },

  reconcile,
  onGone(quota, { state }) {
    state.tallies.keepOnly(quota, new Set());
  },
});
