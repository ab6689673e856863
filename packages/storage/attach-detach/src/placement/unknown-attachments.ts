import { csiVolumeName } from '@kcm/volume-sources';
import { allowsSharing, persistentVolumeOf } from '../demand/sources.js';
import { attachmentName, csiIdentityOf, type Volume } from '../demand/volume.js';
import type { Attachment } from '../views.js';
import type { Caches } from '../watches.js';

type Sources = Pick<Caches, 'attachments' | 'persistentVolumes'>;

/** The volume that an attachment's source describes now. */
export function sourceOf(
  { spec: { source } }: Attachment,
  { persistentVolumes }: Sources,
): Pick<Volume, 'name' | 'isShared'> | undefined {
  const { csi, accessModes } = source.inlineVolumeSpec ?? {};
  if (csi) return { name: csiVolumeName(csi), isShared: allowsSharing(accessModes) };
  const persistentVolume = persistentVolumes.get({ name: source.persistentVolumeName ?? '' });
  return persistentVolume && persistentVolumeOf(persistentVolume);
}

export function isNamedFor(
  { metadata, spec }: Attachment,
  volumeName: string | undefined,
): boolean {
  const csi = csiIdentityOf(volumeName ?? '');
  return csi?.driver === spec.attacher && attachmentName(csi, spec.nodeName) === metadata.name;
}

/**
 * Attachments whose PersistentVolume is gone, or now describes another disk. The disk is attached
 * all the same, and only the hash in the attachment's name says which it is.
 */
export class UnknownAttachments {
  /** The volume of each, once it has been recognized. */
  readonly #volumes = new Map<string, string | undefined>();

  constructor(private readonly caches: Sources) {}

  /** Call it when an attachment or its PersistentVolume changes. Returns the volumes concerned. */
  review(changed: Attachment): string[] {
    const { name } = changed.metadata;
    const concerned = this.volumesOf(changed);
    const attachment = this.caches.attachments.get({ name });
    const isUnknown =
      attachment && !isNamedFor(attachment, sourceOf(attachment, this.caches)?.name);
    if (isUnknown) this.#volumes.set(name, this.#volumes.get(name));
    else this.#volumes.delete(name);
    return concerned;
  }

  /** The volumes that an attachment concerns: by its source, and by its name if that differs. */
  volumesOf(attachment: Attachment): string[] {
    const bySource = sourceOf(attachment, this.caches)?.name;
    const byName = this.#volumes.get(attachment.metadata.name);
    return [bySource, byName].filter((name) => name !== undefined);
  }

  recognize({ metadata: { name } }: Attachment, volumeName: string): void {
    if (this.#volumes.has(name)) this.#volumes.set(name, volumeName);
  }

  /** Those of one volume, at the cost of a hash for each that is not yet recognized. */
  search(volumeName: string): Attachment[] {
    return [...this.#volumes].flatMap(([name, known]) => {
      const attachment = this.caches.attachments.get({ name });
      if (!attachment) return [];
      return (known ? known === volumeName : isNamedFor(attachment, volumeName)) ? attachment : [];
    });
  }
}
