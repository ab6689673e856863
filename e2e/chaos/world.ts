import type {
  ConfigMap,
  Deployment,
  EndpointSlice,
  Namespace,
  Node,
  Pod,
  ReplicaSet,
  Secret,
  Service,
  VolumeAttachment,
} from '@kcm/core';

interface Kinds {
  ConfigMap: ConfigMap;
  Deployment: Deployment;
  EndpointSlice: EndpointSlice;
  Namespace: Namespace;
  Node: Node;
  Pod: Pod;
  ReplicaSet: ReplicaSet;
  Secret: Secret;
  Service: Service;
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
}

/** Every object at one revision of etcd. */
export class World {
  readonly #byUid = new Map<string, Stored>();

  apply({ after, object }: Change): void {
    if (after) this.#byUid.set(object.metadata.uid, after);
    else this.#byUid.delete(object.metadata.uid);
  }

  get<K extends Kind = Kind>(uid: string | undefined): Stored<K> | undefined {
    return this.#byUid.get(uid ?? '') as Stored<K> | undefined;
  }

  all<K extends Kind = Kind>(kind?: K): Stored<K>[] {
    return [...this.#byUid.values()].filter((one) => !kind || one.kind === kind) as Stored<K>[];
  }

  ownedBy<K extends Kind>(uid: string, kind: K): Stored<K>[] {
    return this.all(kind).filter((one) => ownerUidOf(one) === uid);
  }

  /** The pods that a Deployment or Service of the workload selects, less those being deleted. */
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

export function isReady(pod: Pod | undefined): boolean {
  return !!pod?.status?.conditions?.some(
    ({ type, status }) => type === 'Ready' && status === 'True',
  );
}

/** Nothing in the workload has two owners. */
export function ownerUidOf(object: Stored): string | undefined {
  return object.metadata.ownerReferences?.[0]?.uid;
}

export function sizeOf(object: Deployment | ReplicaSet | undefined): number {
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
