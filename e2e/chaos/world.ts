import type {
  ConfigMap,
  CronJob,
  DaemonSet,
  Deployment,
  EndpointSlice,
  Job,
  Lease,
  Namespace,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  ReplicaSet,
  ResourceQuota,
  Secret,
  Service,
  StatefulSet,
  VolumeAttachment,
} from '@kcm/core';

interface Kinds {
  ConfigMap: ConfigMap;
  CronJob: CronJob;
  DaemonSet: DaemonSet;
  Deployment: Deployment;
  EndpointSlice: EndpointSlice;
  Job: Job;
  Lease: Lease;
  Namespace: Namespace;
  Node: Node;
  PersistentVolume: PersistentVolume;
  PersistentVolumeClaim: PersistentVolumeClaim;
  Pod: Pod;
  PodDisruptionBudget: PodDisruptionBudget;
  ReplicaSet: ReplicaSet;
  ResourceQuota: ResourceQuota;
  Secret: Secret;
  Service: Service;
  StatefulSet: StatefulSet;
  VolumeAttachment: VolumeAttachment;
}
export type Kind = keyof Kinds;
export type Stored<K extends Kind = Kind> = Kinds[K];

/** One write. `before` is absent for a creation, and `after` for a removal. */
export interface Change<K extends Kind = Kind> {
  readonly before?: Stored<K>;
  readonly after?: Stored<K>;
  /** `after`, or else `before`. */
  readonly object: Stored<K>;
  /** The wall time at which it was stored, or soon after. */
  readonly atMs: number;
  /** Whether it is, or may be, a write of Go's manager. */
  readonly isForeign?: boolean;
}

/** Every object at one revision of etcd. */
export class World {
  readonly #byUid = new Map<string, Stored>();
  readonly #byKind = new Map<string, Map<string, Stored>>();

  apply({ after, object: { kind, metadata } }: Change): void {
    const ofKind = this.#byKind.get(kind) ?? new Map<string, Stored>();
    this.#byKind.set(kind, ofKind);
    for (const objects of [this.#byUid, ofKind]) {
      if (after) objects.set(metadata.uid, after);
      else objects.delete(metadata.uid);
    }
  }

  get<K extends Kind = Kind>(uid: string | undefined): Stored<K> | undefined {
    return this.#byUid.get(uid ?? '') as Stored<K> | undefined;
  }

  all<K extends Kind = Kind>(kind?: K): Stored<K>[] {
    return [...((kind ? this.#byKind.get(kind) : this.#byUid)?.values() ?? [])] as Stored<K>[];
  }

  named<K extends Kind>(kind: K, name: string | undefined, namespace?: string) {
    return this.all(kind).find(
      ({ metadata }) => metadata.name === name && metadata.namespace === namespace,
    );
  }

  ownedBy<K extends Kind>(uid: string, kind: K): Stored<K>[] {
    return this.all(kind).filter((one) => ownerUidOf(one) === uid);
  }

  /** The pods that a set, Service or budget of the workload selects, less those being deleted. */
  podsOf({ metadata: { namespace, name } }: Stored): Pod[] {
    return this.all('Pod')
      .filter(({ metadata }) => metadata.namespace === namespace && metadata.labels?.app === name)
      .filter(isLive);
  }

  isInDoomedNamespace({ metadata: { namespace } }: Stored): boolean {
    return this.all('Namespace').some((one) => one.metadata.name === namespace && !isLive(one));
  }
}

export function is<K extends Kind>(kind: K, change: Change): change is Change<K> {
  return change.object.kind === kind;
}

export function isLive(object: Stored | undefined): boolean {
  return object !== undefined && !object.metadata.deletionTimestamp;
}

export function isDeletion({ before, after }: Change): boolean {
  return isLive(before) && !isLive(after);
}

/** The condition of that type, if it is true. */
export function holding(object: Pod | Node | Job | undefined, type: string) {
  const conditions: readonly { type: string; status: string; reason?: string }[] =
    object?.status?.conditions ?? [];
  return conditions.find((one) => one.type === type && one.status === 'True');
}

export function isReady(object: Pod | Node | undefined): boolean {
  return !!holding(object, 'Ready');
}

export function hasEnded(pod: Pod | undefined): boolean {
  return pod?.status?.phase === 'Succeeded' || pod?.status?.phase === 'Failed';
}

export function isActive(pod: Pod): boolean {
  return isLive(pod) && !hasEnded(pod);
}

/** Whether a Job has yet to let go of the pod. */
export function isTracked(pod: Pod | undefined): boolean {
  return !!pod?.metadata.finalizers?.includes('batch.kubernetes.io/job-tracking');
}

/** The node that a pod is bound to, or that a daemon pod is meant for. */
export function nodeOf({ spec }: Pod): string | undefined {
  const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return spec?.nodeName ?? required?.nodeSelectorTerms[0]?.matchFields?.[0]?.values?.[0];
}

export function ownerKindOf(object: Stored): string | undefined {
  return object.metadata.ownerReferences?.[0]?.kind;
}

/** Nothing in the workload has two owners. */
export function ownerUidOf(object: Stored): string | undefined {
  return object.metadata.ownerReferences?.[0]?.uid;
}

export function sizeOf(object: Deployment | ReplicaSet | StatefulSet | undefined): number {
  return object?.spec?.replicas ?? 0;
}

/** The uids of the pods that a slice lists as ready. */
export function readyIn(slice: EndpointSlice | undefined): string[] {
  return (slice?.endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready)
    .map(({ targetRef }) => targetRef?.uid ?? '');
}

export function nameOf({ kind, metadata: { namespace, name } }: Stored): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}
