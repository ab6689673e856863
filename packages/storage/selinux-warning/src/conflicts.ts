import { deepEqual, type KubeObject } from '@kcm/core';
import type { Mount } from './mounts.js';

/** Two pods that cannot both mount a volume on one node. */
export interface Conflict {
  readonly property: keyof Mount;
  readonly pod: KubeObject;
  readonly value: string;
  readonly otherPod: KubeObject;
  readonly otherValue: string;
}

/** The node fills in a user, role or type that is left out, so only those that both give can differ. */
export function labelsConflict(a: string, b: string): boolean {
  const [partsA, partsB] = [a.split(':'), b.split(':')];
  if (partsA.slice(3).join() !== partsB.slice(3).join()) return true;
  return partsA.slice(0, 3).some((part, i) => part && partsB[i] && part !== partsB[i]);
}

export function reversed({ property, pod, value, otherPod, otherValue }: Conflict): Conflict {
  return { property, pod: otherPod, value: otherValue, otherPod: pod, otherValue: value };
}

/** A pod in another namespace is not named, and neither is its label. */
export function describe({ property, pod, value, otherPod, otherValue }: Conflict): string {
  const other =
    pod.metadata.namespace === otherPod.metadata.namespace
      ? `pod ${otherPod.metadata.name} that uses the same volume as this pod with ${property} ${JSON.stringify(otherValue)}`
      : `another pod that uses the same volume as this pod with a different ${property}`;
  return `${property} ${JSON.stringify(value)} conflicts with ${other}. If both pods land on the same node, only one of them may access the volume.`;
}

interface Group {
  readonly mount: Mount;
  readonly pods: Map<string, KubeObject>;
}

/** The pods of each volume, grouped by how they mount it, so that pods which agree are never compared. */
export class VolumeUsers {
  readonly #groups = new Map<string, Map<string, Group>>();
  readonly #pods = new Map<string, { pod: KubeObject; mounts: ReadonlyMap<string, Mount> }>();

  /** Replaces what is known of a pod, and returns the volumes whose mounts are new or changed. */
  set(pod: KubeObject, mounts: ReadonlyMap<string, Mount>): string[] {
    const { uid } = pod.metadata;
    const before = this.#pods.get(uid)?.mounts;
    for (const [volume, mount] of before ?? []) {
      const groups = this.#groups.get(volume);
      const pods = groups?.get(keyOfMount(mount))?.pods;
      if (pods?.delete(uid) && pods.size === 0) groups?.delete(keyOfMount(mount));
      if (groups?.size === 0) this.#groups.delete(volume);
    }
    for (const [volume, mount] of mounts) {
      const groups = this.#groups.get(volume) ?? new Map<string, Group>();
      const group = groups.get(keyOfMount(mount)) ?? { mount, pods: new Map() };
      group.pods.set(uid, pod);
      this.#groups.set(volume, groups.set(keyOfMount(mount), group));
    }
    if (mounts.size > 0) this.#pods.set(uid, { pod, mounts });
    else this.#pods.delete(uid);
    return [...mounts.keys()].filter((one) => !deepEqual(mounts.get(one), before?.get(one)));
  }

  /** The first `most` conflicts of a pod over one volume. */
  conflictsOf(pod: KubeObject, volume: string, most: number): Conflict[] {
    const mount = this.#pods.get(pod.metadata.uid)?.mounts.get(volume);
    const conflicts: Conflict[] = [];
    if (!mount) return conflicts;
    for (const { mount: other, pods } of this.#groups.get(volume)?.values() ?? []) {
      for (const property of ['SELinuxChangePolicy', 'SELinuxLabel'] as const) {
        const [value, otherValue] = [mount[property], other[property]];
        if (property === 'SELinuxLabel' ? !labelsConflict(value, otherValue) : value === otherValue)
          continue;
        for (const otherPod of pods.values()) {
          if (conflicts.push({ property, pod, value, otherPod, otherValue }) >= most)
            return conflicts;
        }
      }
    }
    return conflicts;
  }

  all(mostEach: number): Conflict[] {
    return [...this.#pods.values()].flatMap(({ pod, mounts }) =>
      [...mounts.keys()].flatMap((volume) => this.conflictsOf(pod, volume, mostEach)),
    );
  }
}

function keyOfMount({ SELinuxChangePolicy, SELinuxLabel }: Mount): string {
  return `${SELinuxChangePolicy} ${SELinuxLabel}`;
}
