import {
  allow,
  defineController,
  keyOf,
  messageOf,
  option,
  PersistentVolumeClaims,
  Pods,
  referenced,
  hasReason,
  subresource,
} from '@kcm/core';
import { isMadeFor } from '@kcm/volume-sources';
import { claimFor, claimsNeededBy, PodView } from './claims.js';

/** Makes the PersistentVolumeClaims of pods' generic ephemeral volumes. */
export const ephemeralVolumeController = defineController({
  name: 'ephemeral-volume-controller',
  aliases: ['ephemeral-volume'],
  eventSource: 'ephemeral_volume',
  queueName: 'ephemeral_volume',
  for: PodView,
  related: { claims: referenced(PersistentVolumeClaims.select(), claimsNeededBy) },
  options: {
    workers: option.integer(
      'concurrent-ephemeralvolume-syncs',
      5,
      'How many pods have their ephemeral claims made at once.',
      { min: 1 },
    ),
  },
  permissions: [
    allow(Pods, 'get'),
    allow(subresource(Pods, 'finalizers'), 'update'),
    allow(PersistentVolumeClaims, 'create'),
  ],
  triggers: () => ({
    primary: { keys: (pod) => (claimsNeededBy(pod).length > 0 ? [keyOf(pod.metadata)] : []) },
  }),

  setup: ({ metrics }) => ({
    creates: metrics.counter({
      name: 'ephemeral_volume_controller_create_total',
      help: 'Requests to create the claim of an ephemeral volume.',
    }),
    failures: metrics.counter({
      name: 'ephemeral_volume_controller_create_failures_total',
      help: 'Failed requests to create the claim of an ephemeral volume.',
    }),
  }),

  async reconcile(cached, { related, caches, state, api, events, explain }) {
    const made = related.claims.filter((claim) => isMadeFor(claim, cached));
    if (made.length === claimsNeededBy(cached).length) return;
    const pod = await api.get(Pods, cached.metadata);
    if (pod?.metadata.uid !== cached.metadata.uid || claimsNeededBy(pod).length === 0) return;

    for (const volume of pod.spec?.volumes ?? []) {
      const draft = claimFor(pod, volume);
      if (!draft) continue;
      const at = { namespace: pod.metadata.namespace, name: draft.metadata.name ?? '' };
      const report = (problem: string): void => {
        const message = `ephemeral volume ${volume.name}: ${problem}`;
        explain(message);
        events.warning(Pods, pod, 'FailedBinding', message);
      };
      const existing = caches.claims.get(at);
      if (existing) {
        if (isMadeFor(existing, pod)) continue;
        const problem = `PVC ${keyOf(at)} was not created for pod ${keyOf(pod.metadata)} (pod is not owner)`;
        report(problem);
        // The pod's other claims do not depend on this one.
        api.failLater(new Error(problem));
        continue;
      }
      state.creates.inc();
      await api.create(PersistentVolumeClaims, draft).catch((error: unknown) => {
        state.failures.inc();
        if (!hasReason(error, 'AlreadyExists'))
          report(`create PVC ${at.name}: ${messageOf(error)}`);
        throw error;
      });
    }
  },
});
