import {
  controllerReference,
  Deployments,
  matchesSelector,
  type Deployment,
  type Draft,
  type ReplicaSet,
} from '@kcm/core';
import { choicesOf } from '@kcm/pod-control';
import {
  annotated,
  nextRevision,
  REVISION,
  revisionAnnotations,
  revisionOf,
  sharedAnnotations,
  sizeAnnotations,
  withChoicesOf,
} from './annotations.js';
import { FORMAT_1_ALPHABET, HASH_LABEL, templateHash } from './template.js';

const LONGEST_NAME = 253;

/** The name of the ReplicaSet that would be made for the Deployment's template. */
export function currentSetName(deployment: Deployment, alphabet?: string): string {
  const suffix = `-${hashOf(deployment, alphabet)}`;
  // No part of a name may begin with a dash, so the cut must not end on a dot.
  return (
    deployment.metadata.name.slice(0, LONGEST_NAME - suffix.length).replace(/\.$/, '') + suffix
  );
}

/**
 * The latest revision, if it was made for the Deployment's template and its spec has not changed
 * since. Whatever it then differs in was admission's doing, and is no hash collision.
 */
export function freshlyMade(
  deployment: Deployment,
  sets: readonly ReplicaSet[],
): ReplicaSet | undefined {
  const hasName = ({ metadata: { name } }: ReplicaSet): boolean =>
    name === currentSetName(deployment) || name === currentSetName(deployment, FORMAT_1_ALPHABET);
  return sets.find(
    (set) =>
      set.metadata.generation === 1 &&
      revisionOf(set) > 0n &&
      sets.every((other) => revisionOf(other) <= revisionOf(set)) &&
      hasName(set),
  );
}

/** A new ReplicaSet for the Deployment's template. */
export function draftCurrentSet(
  deployment: Deployment,
  old: readonly ReplicaSet[],
  replicas: number,
): Draft<ReplicaSet> {
  const { selector, template, minReadySeconds } = deployment.spec ?? {};
  const hashLabel = { [HASH_LABEL]: hashOf(deployment) };
  const labels = { ...template?.metadata?.labels, ...hashLabel };
  // It would be released as soon as it was made, and another made in its place without end.
  if (!matchesSelector(selector, labels)) {
    throw new Error(`spec.selector must leave the label ${HASH_LABEL} to the controller`);
  }
  return {
    metadata: {
      namespace: deployment.metadata.namespace,
      name: currentSetName(deployment),
      labels,
      annotations: {
        ...sharedAnnotations(deployment),
        ...choicesOf(deployment),
        ...sizeAnnotations(deployment),
        [REVISION]: String(nextRevision(old)),
      },
      ownerReferences: [controllerReference(Deployments, deployment)],
    },
    spec: {
      replicas,
      minReadySeconds,
      selector: { ...selector, matchLabels: { ...selector?.matchLabels, ...hashLabel } },
      template: { ...template, metadata: { ...template?.metadata, labels } },
    },
  };
}

/** An existing ReplicaSet with the latest revision, and with what it takes from its Deployment. */
export function asCurrentSet(
  deployment: Deployment,
  set: ReplicaSet,
  old: readonly ReplicaSet[],
): ReplicaSet {
  const spec = set.spec && { ...set.spec, minReadySeconds: deployment.spec?.minReadySeconds };
  return annotated(withChoicesOf(deployment, { ...set, spec }), {
    ...sharedAnnotations(deployment),
    ...revisionAnnotations(set, nextRevision(old)),
  });
}

function hashOf({ spec, status }: Deployment, alphabet?: string): string {
  return templateHash(spec?.template, status?.collisionCount, alphabet);
}
