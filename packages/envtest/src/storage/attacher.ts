import {
  allow,
  anything,
  defineCustomController,
  isTerminating,
  timestamp,
  VolumeAttachments,
  type Controller,
  type Pass,
  type VolumeAttachment,
} from '@kcm/core';
import type { Hindrances } from './hindrances.js';

const FINALIZER = 'external-attacher/envtest';

/** Answers the VolumeAttachments of every driver, as a CSI external-attacher would. */
export function simulatedAttacher(hindrances: Hindrances): Controller {
  return defineCustomController({
    name: 'simulated-attacher',
    eventSource: false,
    permissions: [allow(anything, 'patch')],
    watches: { attachments: VolumeAttachments },
    async start({ caches: { attachments }, queue: makeQueue }) {
      const queue = makeQueue({
        name: 'simulated-attacher',
        maxBackoffMs: 1000,
        async reconcile(name, pass) {
          const attachment = attachments.get({ name });
          if (attachment) await advance(attachment, hindrances, pass);
        },
      });
      hindrances.onChange(() => {
        for (const { metadata } of attachments.list()) queue.add(metadata.name);
      });
      await attachments.follow((current) => {
        if (current) queue.add(current.metadata.name);
      });
    },
  });
}

/** Makes one write. The change that it causes leads to the next. */
async function advance(
  attachment: VolumeAttachment,
  hindrances: Hindrances,
  { api, now }: Pass,
): Promise<unknown> {
  const { metadata, spec, status } = attachment;
  const { finalizers = [] } = metadata;
  const setFinalizers = (next: readonly string[]) =>
    api.patch(
      VolumeAttachments,
      attachment,
      { metadata: { finalizers: next } },
      { ifUnchanged: true },
    );
  const setStatus = (next: object) =>
    api.patch(
      VolumeAttachments,
      attachment,
      { status: next },
      { ifUnchanged: true, subresource: 'status' },
    );

  const operation = isTerminating(attachment) ? 'detach' : 'attach';
  if (!finalizers.includes(FINALIZER))
    return operation === 'attach' && setFinalizers([...finalizers, FINALIZER]);
  if (operation === 'attach' && status?.attached) return undefined;
  const match = { node: spec.nodeName, volume: spec.source.persistentVolumeName };
  const hindrance = hindrances.find(operation, match);
  if (hindrance) {
    const field = `${operation}Error` as const;
    const { error: message } = hindrance;
    const isNews = message !== undefined && status?.[field]?.message !== message;
    return isNews && setStatus({ [field]: { message, time: timestamp(now) } });
  }
  return operation === 'attach'
    ? setStatus({ attached: true, attachError: null })
    : setFinalizers(finalizers.filter((finalizer) => finalizer !== FINALIZER));
}
