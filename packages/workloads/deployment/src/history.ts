import { isTerminating, type Deployment, type ReplicaSet } from '@kcm/core';
import { privateAnnotations, revisionOf, sharedAnnotations } from './annotations.js';
import { isEmpty, membersOf, type Family } from './family.js';
import { HASH_LABEL } from './template.js';

/** The old ReplicaSets beyond `revisionHistoryLimit` that can be deleted without losing a pod. */
export function expiredSets({ spec }: Deployment, { old }: Family): ReplicaSet[] {
  const history = old.filter((set) => !isTerminating(set)).sort(byRevision);
  const excess = history.length - (spec?.revisionHistoryLimit ?? Infinity);
  return history.slice(0, Math.max(0, excess)).filter(isEmpty);
}

export interface Rollback {
  /** The Deployment to store, without the request. */
  readonly deployment: Deployment;
  readonly type: 'normal' | 'warning';
  readonly reason: string;
  readonly message: string;
}

/** Answers a request to return to a revision, of which 0 means the one before this. */
export function rollBack(deployment: Deployment, family: Family, revision: bigint): Rollback {
  const { metadata, spec } = deployment;
  const withAnnotationsOf = (source: Deployment | ReplicaSet): Deployment['metadata'] => ({
    ...metadata,
    annotations: { ...privateAnnotations(deployment), ...sharedAnnotations(source) },
  });
  const refuse = (reason: string, message: string): Rollback => ({
    deployment: { ...deployment, metadata: withAnnotationsOf(deployment) },
    type: 'warning',
    reason,
    message,
  });
  const target =
    revision === 0n
      ? family.old.toSorted(byRevision).findLast((set) => revisionOf(set) > 0n)
      : membersOf(family).find((set) => revisionOf(set) === revision);
  if (!spec || !target?.spec?.template) {
    const what = revision === 0n ? 'last revision' : 'the revision to rollback to';
    return refuse('DeploymentRollbackRevisionNotFound', `Unable to find ${what}.`);
  }
  if (target === family.current) {
    return refuse(
      'DeploymentRollbackTemplateUnchanged',
      `The rollback revision contains the same template as current deployment "${metadata.name}"`,
    );
  }
  const source = target.spec.template;
  const { [HASH_LABEL]: hash, ...labels } = source.metadata?.labels ?? {};
  const template = { ...source, metadata: { ...source.metadata, labels } };
  return {
    deployment: { ...deployment, metadata: withAnnotationsOf(target), spec: { ...spec, template } },
    type: 'normal',
    reason: 'DeploymentRollback',
    message: `Rolled back deployment "${metadata.name}" to revision ${revisionOf(target)}`,
  };
}

function byRevision(a: ReplicaSet, b: ReplicaSet): number {
  return Number(revisionOf(a) - revisionOf(b));
}
