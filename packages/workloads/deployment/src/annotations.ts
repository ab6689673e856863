import { own, parseInt64, type Deployment, type ReplicaSet } from '@kcm/core';
import { CHOICES, choicesOf } from '@kcm/pod-control';
import { boundsOf } from './bounds.js';

export const REVISION = 'deployment.kubernetes.io/revision';
export const DESIRED_REPLICAS = 'deployment.kubernetes.io/desired-replicas';
export const MAX_REPLICAS = 'deployment.kubernetes.io/max-replicas';
export const ROLLBACK_TO = 'deprecated.deployment.rollback.to';
/** Says which template a ReplicaSet stands for, when admission has edited its own. */
export const MADE_FROM = 'kcm-ts/made-from-template';
const REVISION_HISTORY = 'deployment.kubernetes.io/revision-history';
const LONGEST_HISTORY = 2000;
const LAST_REVISION = 2n ** 63n - 1n;

/** These describe the object that bears them, and do not go with a template. */
const PRIVATE = new Set([
  'kubectl.kubernetes.io/last-applied-configuration',
  REVISION,
  REVISION_HISTORY,
  DESIRED_REPLICAS,
  MAX_REPLICAS,
  ROLLBACK_TO,
  MADE_FROM,
  ...Object.keys(CHOICES),
]);

type Annotations = Readonly<Record<string, string>>;
type Annotated = Deployment | ReplicaSet;

export function annotated<T extends Annotated>(object: T, added: Annotations): T {
  const annotations = { ...object.metadata.annotations, ...added };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** An annotation's value, if it is a 64-bit integer that is not negative. */
export function numberIn({ metadata }: Annotated, key: string): bigint | undefined {
  const value = parseInt64(own(metadata.annotations, key));
  return value !== undefined && value >= 0n ? value : undefined;
}

/** A number of pods in an annotation. */
export function countIn(replicaSet: ReplicaSet, key: string): number | undefined {
  const value = numberIn(replicaSet, key);
  return value === undefined ? undefined : Number(value);
}

export function revisionOf(replicaSet: ReplicaSet): bigint {
  return numberIn(replicaSet, REVISION) ?? 0n;
}

/** The revision that follows those of these ReplicaSets. It does not overflow. */
export function nextRevision(replicaSets: readonly ReplicaSet[]): bigint {
  const latest = replicaSets.map(revisionOf).reduce((a, b) => (a > b ? a : b), 0n);
  return latest < LAST_REVISION ? latest + 1n : latest;
}

/** Those that go with a template, from a Deployment to its ReplicaSet and back. */
export function sharedAnnotations(object: Annotated): Annotations {
  return annotationsWhere(object, (key) => !PRIVATE.has(key));
}

export function privateAnnotations(object: Annotated): Annotations {
  return annotationsWhere(object, (key) => PRIVATE.has(key) && key !== ROLLBACK_TO);
}

/**
 * A ReplicaSet with its Deployment's choices, and no others. Old ones get them too, since they are the
 * ones that a rollout scales down, and since `kubectl rollout undo` copies their annotations back.
 */
export function withChoicesOf(deployment: Deployment, set: ReplicaSet): ReplicaSet {
  const choices = choicesOf(deployment);
  const isSame = (key: string): boolean => own(set.metadata.annotations, key) === choices[key];
  if (Object.keys(CHOICES).every(isSame)) return set;
  const others = annotationsWhere(set, (key) => !Object.hasOwn(CHOICES, key));
  return { ...set, metadata: { ...set.metadata, annotations: { ...others, ...choices } } };
}

/** Records the Deployment's size on a ReplicaSet, so that a later change of it can be shared out. */
export function sizeAnnotations(deployment: Deployment): Annotations {
  const { replicas, maxTotal } = boundsOf(deployment);
  return { [DESIRED_REPLICAS]: String(replicas), [MAX_REPLICAS]: String(maxTotal) };
}

/** Raises a ReplicaSet to a revision, and keeps the numbers that it had before. */
export function revisionAnnotations(replicaSet: ReplicaSet, revision: bigint): Annotations {
  const former = numberIn(replicaSet, REVISION);
  if (former === undefined) return { [REVISION]: String(revision) };
  if (former >= revision) return {};
  const earlier = own(replicaSet.metadata.annotations, REVISION_HISTORY);
  let history = earlier ? `${earlier},${former}` : String(former);
  if (history.length > LONGEST_HISTORY) {
    history = history.slice(history.indexOf(',', history.length - LONGEST_HISTORY - 1) + 1);
  }
  return { [REVISION]: String(revision), [REVISION_HISTORY]: history };
}

function annotationsWhere({ metadata }: Annotated, keep: (key: string) => boolean): Annotations {
  return Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([key]) => keep(key)),
  );
}
