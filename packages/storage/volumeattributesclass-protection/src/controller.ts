import {
  allow,
  defineController,
  keyOf,
  option,
  referring,
  shareReads,
  VolumeAttributesClasses,
  type KubeObject,
} from '@kcm/core';
import { listOf, protect } from '@kcm/protection';
import { ClaimView, classesOfClaim, classesOfVolume, VolumeView } from './use.js';

/** Keeps a deleted VolumeAttributesClass until no volume or claim uses it. */
export const volumeAttributesClassProtection = defineController({
  name: 'volumeattributesclass-protection-controller',
  queueName: 'vacprotection',
  eventSource: false,
  options: {
    isEnabled: option.gate('VolumeAttributesClass', true, 'VolumeAttributesClasses are protected.'),
  },
  enabled: ({ isEnabled }) => isEnabled,
  for: VolumeAttributesClasses,
  related: {
    volumes: referring(VolumeView, classesOfVolume),
    claims: referring(ClaimView, classesOfClaim),
  },
  permissions: [
    allow(VolumeAttributesClasses, 'update'),
    allow(VolumeView, 'list'),
    allow(ClaimView, 'list'),
  ],

  setup: ({ reader }) => ({
    listUsers: shareReads(() => Promise.all([reader.list(VolumeView), reader.list(ClaimView)])),
  }),

  reconcile: (attributesClass, context) =>
    protect(attributesClass, context, {
      kind: VolumeAttributesClasses,
      finalizer: 'kubernetes.io/vac-protection',
      reasonToKeep: () => keptFor(context.related.volumes, context.related.claims),
      async liveReasonToKeep() {
        const { name } = attributesClass.metadata;
        const [volumes, claims] = await context.state.listUsers();
        return keptFor(
          volumes.items.filter((volume) => classesOfVolume(volume).includes(name)),
          claims.items.filter((claim) => classesOfClaim(claim).includes(name)),
        );
      },
      reasonToRelease: 'No volume or claim uses it, so it may go.',
    }),
});

function keptFor(
  volumes: readonly KubeObject[],
  claims: readonly KubeObject[],
): string | undefined {
  const users = [
    ...volumes.map(({ metadata }) => `volume ${metadata.name}`),
    ...claims.map(({ metadata }) => `claim ${keyOf(metadata)}`),
  ];
  return users.length > 0 ? `It is kept while these use it: ${listOf(users)}.` : undefined;
}
