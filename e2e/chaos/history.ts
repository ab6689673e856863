import { STEADY } from './activities/deployments.js';
import { ordinalOf } from './judges/identity.js';
import { recordedIn, runOf } from './judges/jobs.js';
import { isLowering, shortfallOf } from './judges/limits.js';
import { LONGEST_LAG_MS, NODE_GRACE_MS } from './settings.js';
import {
  holding,
  is,
  isDeletion,
  isLive,
  isReady,
  ownerUidOf,
  sizeOf,
  type Change,
  type Stored,
  type World,
} from './world.js';

type Sized = Stored<'Deployment' | 'ReplicaSet' | 'StatefulSet'>;

/** What the judges need to know of earlier writes. Objects are known by uid, and nodes by name. */
export class History {
  /** By ReplicaSet: pods that others deleted since it last made one, which its cache may still count. */
  readonly unseenLosses = new Map<string, number>();
  readonly haveBeenReady = new Set<string>();
  /** Pods that have been ready and then not, so that a cache may show either. */
  readonly flapped = new Set<string>();
  readonly orphaning = new Set<string>();
  /** Claims that their StatefulSet's policy has at some time allowed to go. */
  readonly expendable = new Set<string>();
  /** Pods that a Job's status has named as ended. */
  readonly recorded = new Set<string>();
  /** The scheduled times that have had a Job. */
  readonly runs = new Set<string>();
  /** Pods whose eviction the apiserver has charged to a budget. */
  readonly charged = new Set<string>();
  /** Pods that were ready once and were deleted without a charge, lately. */
  unchargedLosses: { readonly app?: string; readonly atMs: number }[] = [];
  /** Quotas that Go's manager has lowered, and that we have not seen right since. */
  readonly loweredByGo = new Set<string>();
  /** When each node sent its last heartbeat that was stored. */
  readonly renewedAtMs = new Map<string, number>();
  /** When each node last ended a silence as long as the grace period. */
  readonly returnedAtMs = new Map<string, number>();
  /** When each node last became ready. */
  readonly readyAtMs = new Map<string, number>();
  /** From when the steady Deployment is whole until a node's failure takes one of its pods. */
  isSteadyUndisturbed = false;
  readonly #specs = new Map<string, Sized[]>();

  constructor(
    private readonly world: World,
    readonly deletedByUsers: ReadonlySet<string>,
  ) {}

  /** The specs from the one that the object's status last acknowledged to the newest. */
  specsOf<K extends 'Deployment' | 'ReplicaSet' | 'StatefulSet'>(uid: string): Stored<K>[] {
    return (this.#specs.get(uid) ?? []) as Stored<K>[];
  }

  /** Whether a user or an eviction, and not its owner, is why the pod goes. */
  isTaken(pod: Stored<'Pod'>): boolean {
    return this.deletedByUsers.has(pod.metadata.uid) || !!holding(pod, 'DisruptionTarget');
  }

  record(change: Change): void {
    const { uid, name, finalizers } = change.object.metadata;
    if (finalizers?.includes('orphan')) this.orphaning.add(uid);
    if (is('Deployment', change) || is('ReplicaSet', change)) this.#recordSpec(change.object);
    if (is('Deployment', change) && name === STEADY) this.#recordSteady(change.object);
    if (is('StatefulSet', change)) this.#recordSet(change);
    if (is('PersistentVolumeClaim', change) && !change.before) {
      for (const set of this.world.all('StatefulSet')) this.#recordExpendable(set, [change.object]);
    }
    if (is('Pod', change)) this.#recordPod(change);
    if (is('Job', change)) {
      for (const pod of recordedIn(change.object)) this.recorded.add(pod);
      const run = runOf(change.object);
      if (run) this.runs.add(run);
    }
    if (is('PodDisruptionBudget', change)) this.#recordCharges(change);
    if (is('ResourceQuota', change)) {
      if (change.isForeign && isLowering(change)) this.loweredByGo.add(uid);
      else if (isLowering(change) && !shortfallOf(change.object, this.world)) {
        this.loweredByGo.delete(uid);
      }
    }
    if (is('Lease', change)) this.#recordHeartbeat(change);
    if (is('Node', change) && !isReady(change.before) && isReady(change.after)) {
      this.readyAtMs.set(name, change.atMs);
    }
  }

  #recordSpec(object: Sized): void {
    const observed = object.status?.observedGeneration ?? 0;
    const known = [...this.specsOf(object.metadata.uid), object];
    this.#specs.set(
      object.metadata.uid,
      known.filter(({ metadata }) => (metadata.generation ?? 0) >= observed),
    );
  }

  #recordSteady(steady: Stored<'Deployment'>): void {
    const ready = this.world.podsOf(steady).filter(isReady).length;
    const reported = steady.status?.availableReplicas ?? 0;
    if (Math.min(ready, reported) >= sizeOf(steady)) this.isSteadyUndisturbed = true;
  }

  #recordSet({ object }: Change<'StatefulSet'>): void {
    this.#recordSpec(object);
    this.#recordExpendable(object, this.world.all('PersistentVolumeClaim'));
  }

  #recordExpendable(set: Stored<'StatefulSet'>, claims: Stored<'PersistentVolumeClaim'>[]): void {
    const { uid, name } = set.metadata;
    const isDeleted = !isLive(this.world.get(uid)) && !this.orphaning.has(uid);
    for (const claim of claims.filter(({ metadata }) => metadata.labels?.app === name)) {
      const mayGo = this.specsOf<'StatefulSet'>(uid).some((one) => {
        const { whenDeleted, whenScaled } = one.spec?.persistentVolumeClaimRetentionPolicy ?? {};
        const isScaledAway = ordinalOf(claim) >= sizeOf(one);
        return (whenDeleted === 'Delete' && isDeleted) || (whenScaled === 'Delete' && isScaledAway);
      });
      if (mayGo) this.expendable.add(claim.metadata.uid);
    }
  }

  #recordPod(change: Change<'Pod'>): void {
    const { before, after, object, atMs } = change;
    const { uid, labels } = object.metadata;
    const owner = ownerUidOf(object) ?? '';
    const hasFlapped = isReady(before) && !isReady(after);
    const isLost = isDeletion(change) && this.isTaken(object);
    if (isReady(after)) this.haveBeenReady.add(uid);
    if (hasFlapped) this.flapped.add(uid);
    if (!before) this.unseenLosses.delete(owner);
    if (isLost) this.unseenLosses.set(owner, (this.unseenLosses.get(owner) ?? 0) + 1);
    if (labels?.app === STEADY && (isLost || (hasFlapped && isLive(after)))) {
      this.isSteadyUndisturbed = false;
    }
    if (isDeletion(change) && this.haveBeenReady.has(uid) && !this.charged.has(uid)) {
      const recent = this.unchargedLosses.filter((loss) => atMs - loss.atMs < LONGEST_LAG_MS);
      this.unchargedLosses = [...recent, { app: labels?.app, atMs }];
    }
  }

  #recordCharges({ before, object }: Change<'PodDisruptionBudget'>): void {
    for (const name of Object.keys(object.status?.disruptedPods ?? {})) {
      const pod = this.world.named('Pod', name, object.metadata.namespace);
      if (pod && !before?.status?.disruptedPods?.[name]) this.charged.add(pod.metadata.uid);
    }
  }

  /** A silence runs from when one heartbeat was sent to when the next was stored, so none is missed. */
  #recordHeartbeat({ after, atMs }: Change<'Lease'>): void {
    if (after?.metadata.namespace !== 'kube-node-lease') return;
    const { name } = after.metadata;
    const silenceMs = atMs - (this.renewedAtMs.get(name) ?? atMs);
    if (silenceMs >= NODE_GRACE_MS) this.returnedAtMs.set(name, atMs);
    this.renewedAtMs.set(name, Date.parse(after.spec?.renewTime ?? ''));
  }
}
