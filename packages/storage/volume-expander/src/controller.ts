import { allow, defineController, own, referenced, subresource, type ObjectOf } from '@kcm/core';
import { ClaimView, handOverOf, RESIZER, VolumeView, wantsMore } from './expansion.js';

/** Hands a claim that asks for more space to the external resizer of its volume. */
export const persistentVolumeExpander = defineController({
  name: 'persistentvolume-expander-controller',
  aliases: ['persistentvolume-expander'],
  serviceAccount: 'expand-controller',
  eventSource: 'volume_expand',
  queueName: 'volume_expand',
  for: ClaimView,
  related: {
    volumes: referenced(VolumeView, ({ spec }: ObjectOf<typeof ClaimView>) =>
      spec?.volumeName ? [spec.volumeName] : [],
    ),
  },
  permissions: [allow(subresource(ClaimView, 'status'), 'patch')],
  memory: (): { announcedSize?: string } => ({}),

  async reconcile(claim, { related, memory, api, events, explain }) {
    if (!wantsMore(claim)) return;
    const [volume] = related.volumes;
    if (!volume || volume.spec?.claimRef?.uid !== claim.metadata.uid) {
      explain('It asks for more space, but its volume is missing or belongs to another claim.');
      return;
    }
    const { resizer, message, isUnsupported } = handOverOf(volume);
    explain(message);
    const size = claim.spec?.resources?.requests?.storage;
    if (memory.announcedSize !== size) {
      if (isUnsupported) events.warning(ClaimView, claim, 'VolumeResizeFailed', message);
      else events.normal(ClaimView, claim, 'ExternalExpanding', message);
    }
    memory.announcedSize = size;
    if (!resizer || own(claim.metadata.annotations, RESIZER) === resizer) return;
    // The role allows only the status, through which annotations can be written too.
    const metadata = { annotations: { [RESIZER]: resizer } };
    await api.patch(ClaimView, claim, { metadata }, { subresource: 'status' });
  },
});
