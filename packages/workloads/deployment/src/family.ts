import { own, type Deployment, type ReplicaSet } from '@kcm/core';
import { MADE_FROM } from './annotations.js';
import { sizeOf } from './bounds.js';
import { digest, fingerprint } from './template.js';

/** The ReplicaSets of a Deployment. */
export interface Family {
  /** The one with the Deployment's template. */
  readonly current?: ReplicaSet;
  /** The others, oldest first. */
  readonly old: readonly ReplicaSet[];
}

export function familyOf(deployment: Deployment, replicaSets: readonly ReplicaSet[]): Family {
  const wanted = fingerprint(deployment.spec?.template);
  const sorted = replicaSets.toSorted(byAge);
  const current = sorted.find((set) => standsFor(set, wanted));
  return { current, old: sorted.filter((set) => set !== current) };
}

/** Whether a ReplicaSet has the template with this fingerprint, or was made from it. */
export function standsFor(set: ReplicaSet, print: string): boolean {
  if (fingerprint(set.spec?.template) === print) return true;
  const mark = own(set.metadata.annotations, MADE_FROM);
  return mark !== undefined && mark === madeFromMark(set, print);
}

/** It covers the uid, since `kubectl rollout undo` and Go copy annotations that they do not know. */
export function madeFromMark({ metadata }: ReplicaSet, print: string): string {
  return digest(`${metadata.uid} ${print}`);
}

export function membersOf({ current, old }: Family): readonly ReplicaSet[] {
  return current ? [...old, current] : old;
}

/** The family with a later version of one member. */
export function replacing({ current, old }: Family, later: ReplicaSet): Family {
  const latest = (set: ReplicaSet): ReplicaSet =>
    set.metadata.uid === later.metadata.uid ? later : set;
  return { current: current && latest(current), old: old.map(latest) };
}

export function byAge({ metadata: a }: ReplicaSet, { metadata: b }: ReplicaSet): number {
  return compare(a.creationTimestamp, b.creationTimestamp) || compare(a.name, b.name);
}

export function isActive(set: ReplicaSet): boolean {
  return sizeOf(set) > 0;
}

/** Whether its status speaks of its present spec. Until then, pods may yet be made for an earlier one. */
export function isObserved({ metadata, status }: ReplicaSet): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0);
}

/** Whether it has no active pods, and will get none. */
export function isEmpty(set: ReplicaSet): boolean {
  return !isActive(set) && !set.status?.replicas && isObserved(set);
}

export function total(
  sets: readonly ReplicaSet[],
  count: (set: ReplicaSet) => number | undefined,
): number {
  return sets.reduce((sum, set) => sum + (count(set) ?? 0), 0);
}

function compare(a = '', b = ''): number {
  return Number(a > b) - Number(a < b);
}
