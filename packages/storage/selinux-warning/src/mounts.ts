import { isFinished, type CachesOf, type Model } from '@kcm/core';
import { claimOf, isMadeFor, volumeNameOf } from '@kcm/volume-sources';
import type { ClaimView, DriverView, Pod, VolumeView } from './views.js';

type Caches = CachesOf<{
  claims: typeof ClaimView;
  volumes: typeof VolumeView;
  drivers: typeof DriverView;
}>;
type PodVolume = NonNullable<NonNullable<Pod['spec']>['volumes']>[number];

/** How kubelet would mount a volume for a pod. */
export interface Mount {
  readonly SELinuxChangePolicy: string;
  /** `user:role:type:level`, with the parts that the pod leaves to the node empty. Empty for no label. */
  readonly SELinuxLabel: string;
}

export interface Mounts {
  /** By the name that kubelet gives the disk. */
  readonly byVolume: ReadonlyMap<string, Mount>;
  /** The pod's volumes that its own containers want under different labels. */
  readonly ambiguous: readonly string[];
}

/** The volumes of a pod that can be mounted with an SELinux context, and the context that each would get. */
export function mountsOf(pod: Pod, caches: Caches): Mounts {
  const byVolume = new Map<string, Mount>();
  const ambiguous: string[] = [];
  if (isFinished(pod)) return { byVolume, ambiguous };
  const policy = pod.spec?.securityContext?.seLinuxChangePolicy ?? 'MountOption';
  const wanted = labelsByVolume(pod);
  for (const volume of pod.spec?.volumes ?? []) {
    const labels = wanted.get(volume.name);
    const name = labels && contextMountedName(pod, volume, caches);
    if (!labels || !name) continue;
    // With `Recursive` the files are relabelled, and the mount has no context.
    const [label = '', other] = policy === 'Recursive' ? [] : labels;
    if (other === undefined)
      byVolume.set(name, { SELinuxChangePolicy: policy, SELinuxLabel: label });
    else ambiguous.push(volume.name);
  }
  return { byVolume, ambiguous };
}

function labelsByVolume({ spec }: Pod): Map<string, Set<string>> {
  const labels = new Map<string, Set<string>>();
  const containers = [spec?.containers, spec?.initContainers, spec?.ephemeralContainers];
  for (const container of containers.flatMap((list) => list ?? [])) {
    const options =
      container.securityContext?.seLinuxOptions ?? spec?.securityContext?.seLinuxOptions;
    for (const { name } of container.volumeMounts ?? []) {
      const known = labels.get(name) ?? new Set();
      labels.set(name, options ? known.add(labelOf(options)) : known);
    }
  }
  return labels;
}

function labelOf({ user, role, type, level }: Model<'V1SELinuxOptions'>): string {
  const label = [user, role, type, level].join(':');
  return label === ':::' ? '' : label;
}

/** Fibre Channel and iSCSI always take a context, and a CSI driver says whether it does. */
function contextMountedName(pod: Pod, volume: PodVolume, caches: Caches): string | undefined {
  const disk = diskOf(pod, volume, caches);
  if (disk?.driver === undefined) return disk?.name;
  return caches.drivers.get({ name: disk.driver })?.spec.seLinuxMount ? disk.name : undefined;
}

function diskOf(
  pod: Pod,
  volume: PodVolume,
  { claims, volumes }: Caches,
): ReturnType<typeof volumeNameOf> {
  const at = claimOf(pod.metadata, volume);
  if (!at) return volumeNameOf(volume, { name: volume.name, namespace: pod.metadata.namespace });
  const claim = claims.get(at);
  if (claim?.status?.phase !== 'Bound' || (at.isEphemeral && !isMadeFor(claim, pod)))
    return undefined;
  const { metadata, spec } = volumes.get({ name: claim.spec?.volumeName ?? '' }) ?? {};
  if (!metadata || spec?.claimRef?.uid !== claim.metadata.uid) return undefined;
  return volumeNameOf(spec, { ...metadata, namespace: at.namespace }, spec.csi);
}
