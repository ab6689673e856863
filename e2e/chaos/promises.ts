import { STEADY } from './workload.js';
import {
  is,
  isLive,
  isReady,
  nameOf,
  ownerUidOf,
  readyIn,
  sizeOf,
  World,
  type Change,
  type Stored,
} from './world.js';

type Sized = Stored<'Deployment' | 'ReplicaSet'>;

export interface Breach {
  readonly promise: 'owner' | 'volume' | 'rollout' | 'twice' | 'endpoint' | 'convergence';
  readonly detail: string;
}

/**
 * Judges each write against the whole cluster as it was at that revision. A controller may act on a
 * cache that lags, so each rule allows for what its cache could still hold, and for no more.
 */
export class Promises {
  readonly world = new World();
  /** By uid: the specs from the one that its status last acknowledged to the newest. */
  readonly #specs = new Map<string, Sized[]>();
  /** By ReplicaSet: pods that users deleted since it last made one, which its cache may still count. */
  readonly #unseenLosses = new Map<string, number>();
  /** Pods that have been ready and then not, so that a cache may show either. */
  readonly #flapped = new Set<string>();
  readonly #orphaning = new Set<string>();
  #hasBeenAvailable = false;

  constructor(private readonly deletedByUsers: ReadonlySet<string>) {}

  judge(change: Change): Breach[] {
    this.world.apply(change);
    this.#remember(change);
    if (this.world.isInDoomedNamespace(change.object)) return [];
    const verdicts = [
      ['owner', this.#wrongDeletion(change)],
      ['volume', this.#sharedVolume(change)],
      ['rollout', this.#outOfBounds(change) ?? this.#unavailable(change)],
      ['twice', this.#extraPod(change)],
      ['endpoint', this.#lostEndpoint(change)],
    ] as const;
    return verdicts.flatMap(([promise, detail]) =>
      detail ? [{ promise, detail: `${nameOf(change.object)} ${detail}` }] : [],
    );
  }

  #remember(change: Change): void {
    const { uid, finalizers } = change.object.metadata;
    if (finalizers?.includes('orphan')) this.#orphaning.add(uid);
    if (is('Deployment', change) || is('ReplicaSet', change)) {
      const observed = change.object.status?.observedGeneration ?? 0;
      const known = [...(this.#specs.get(uid) ?? []), change.object];
      this.#specs.set(
        uid,
        known.filter(({ metadata }) => (metadata.generation ?? 0) >= observed),
      );
    } else if (is('Pod', change)) {
      const owner = ownerUidOf(change.object) ?? '';
      if (isReady(change.before) && !isReady(change.after)) this.#flapped.add(uid);
      if (!change.before) this.#unseenLosses.delete(owner);
      else if (isDeletion(change) && this.deletedByUsers.has(uid)) {
        this.#unseenLosses.set(owner, (this.#unseenLosses.get(owner) ?? 0) + 1);
      }
    }
  }

  #wrongDeletion(change: Change): string | undefined {
    const { kind, metadata } = change.object;
    const isDependent = ['ConfigMap', 'ReplicaSet', 'Pod'].includes(kind);
    if (!isDependent || !isDeletion(change) || this.deletedByUsers.has(metadata.uid)) return;
    const uid = ownerUidOf(change.object);
    if (!uid) return 'was deleted, and has no owner';
    // A controller may make a dependent after the orphaning of its owner. The workload never does.
    if (kind === 'ConfigMap' && this.#orphaning.has(uid)) return 'was deleted instead of orphaned';
    const owner = this.world.get(uid);
    if (!owner || owner.metadata.finalizers?.includes('foregroundDeletion')) return;
    if (is('ReplicaSet', change) && sizeOf(change.object) === 0) return;
    if (kind === 'Pod') {
      const counted = this.#podCount(uid) + (this.#unseenLosses.get(uid) ?? 0);
      if (counted >= Math.min(...this.#specs.get(uid)!.map(sizeOf))) return;
    }
    return `was deleted, though ${nameOf(owner)} lives and needs it`;
  }

  #extraPod(change: Change): string | undefined {
    const uid = ownerUidOf(change.object);
    if (!is('Pod', change) || change.before || !uid) return;
    const wanted = Math.max(...this.#specs.get(uid)!.map(sizeOf));
    const count = this.#podCount(uid);
    if (count > wanted) return `makes ${count} pods for a ReplicaSet of ${wanted}`;
  }

  #outOfBounds(change: Change): string | undefined {
    const uid = ownerUidOf(change.object);
    if (!is('ReplicaSet', change) || !change.after || !uid || !isLive(this.world.get(uid))) return;
    if (sizeOf(change.after) <= sizeOf(change.before)) return;
    const total = this.world.ownedBy(uid, 'ReplicaSet').reduce((sum, set) => sum + sizeOf(set), 0);
    const specs = this.#specs.get(uid) as Stored<'Deployment'>[];
    const most = Math.max(...specs.map((one) => sizeOf(one) + Number(rollingOf(one).maxSurge)));
    if (total > most) return `brings its Deployment to ${total} pods, above ${most}`;
  }

  #unavailable(change: Change): string | undefined {
    if (!is('Pod', change) || change.object.metadata.labels?.app !== STEADY) return;
    const steady = this.world.all('Deployment').find(({ metadata }) => metadata.name === STEADY)!;
    const least = sizeOf(steady) - Number(rollingOf(steady).maxUnavailable);
    const ready = this.world.podsOf(steady).filter(isReady).length;
    if (ready >= least) this.#hasBeenAvailable = true;
    else if (this.#hasBeenAvailable) return `leaves ${ready} pods available, below ${least}`;
  }

  /** Every volume in the workload has a single writer. */
  #sharedVolume(change: Change): string | undefined {
    if (!is('VolumeAttachment', change) && !is('Node', change)) return;
    const attached = this.world
      .all('VolumeAttachment')
      .map(({ spec }) => spec.source.persistentVolumeName);
    const listed = this.world
      .all('Node')
      .flatMap(({ status }) => (status?.volumesAttached ?? []).map(({ name }) => name));
    const twice = [...attached, ...listed].find((name, at, all) => all.indexOf(name) !== at);
    if (twice) return `puts ${twice} on two nodes`;
  }

  #lostEndpoint(change: Change): string | undefined {
    const uid = ownerUidOf(change.object);
    if (!is('EndpointSlice', change) || !uid || !isLive(this.world.get(uid))) return;
    const listed = this.world.ownedBy(uid, 'EndpointSlice').flatMap(readyIn);
    const lost = readyIn(change.before)
      .filter((pod) => !listed.includes(pod) && !this.#flapped.has(pod))
      .map((pod) => this.world.get(pod))
      .find(isLive);
    if (lost) return `drops ${nameOf(lost)}, which is ready`;
  }

  #podCount(replicaSetUid: string): number {
    return this.world.ownedBy(replicaSetUid, 'Pod').filter(isLive).length;
  }
}

function isDeletion({ before, after }: Change): boolean {
  return isLive(before) && !isLive(after);
}

function rollingOf({ spec }: Stored<'Deployment'>) {
  return spec!.strategy!.rollingUpdate!;
}
