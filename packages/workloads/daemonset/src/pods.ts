import {
  controllerOf,
  DaemonSets,
  own,
  Pods,
  type DaemonSet,
  type Draft,
  type Index,
  type KubeObject,
  type NodeSelector,
  type ObjectOf,
  type Pod,
} from '@kcm/core';
import { podFromTemplate } from '@kcm/pod-control';
import { tolerationsOf } from './eligibility.js';

export const HASH_LABEL = 'controller-revision-hash';
const GENERATION_LABEL = 'pod-template-generation';
/** The apiserver raises it with each change to the template. */
const GENERATION_ANNOTATION = 'deprecated.daemonset.template.generation';

export const DaemonPods = Pods.select(
  'metadata.labels',
  'metadata.creationTimestamp',
  'spec.nodeName',
  'spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.matchFields',
  'status.phase',
  'status.conditions[type=Ready].type',
  'status.conditions[type=Ready].status',
  'status.conditions[type=Ready].lastTransitionTime',
);
export type DaemonPod = ObjectOf<typeof DaemonPods>;

/** The node that a pod is bound to, or else pinned to. */
export function nodeOf({ spec }: DaemonPod): string | undefined {
  if (spec?.nodeName) return spec.nodeName;
  const required: Partial<NodeSelector> | undefined =
    spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const pin = required?.nodeSelectorTerms
    ?.flatMap(({ matchFields = [] }) => matchFields)
    .find(({ key, operator }) => key === 'metadata.name' && operator === 'In');
  return pin?.values?.length === 1 ? pin.values[0] : undefined;
}

/** Files a daemon pod under its owner and node, and under its owner and revision. Search it with `placeIn`. */
export const byPlace: Index<DaemonPod> = (pod) => {
  const owner = controllerOf(pod);
  if (owner?.kind !== DaemonSets.kind) return [];
  const set = { metadata: { namespace: pod.metadata.namespace, uid: owner.uid } };
  return [placeIn(set, 'node', nodeOf(pod)), placeIn(set, 'hash', hashOf(pod))];
};

export function placeIn(
  { metadata }: { readonly metadata: Pick<KubeObject['metadata'], 'namespace' | 'uid'> },
  what: 'node' | 'hash',
  value = '',
): string {
  return `${metadata.namespace ?? ''} ${metadata.uid} ${what} ${value}`;
}

/** The hash of the revision that a pod or ControllerRevision is of. */
export function hashOf({ metadata }: Pick<DaemonPod, 'metadata'>): string | undefined {
  return own(metadata.labels, HASH_LABEL);
}

/** The generation also counts, since an upgrade of Kubernetes can change a template's hash by adding a default. */
export function isUpdated(pod: DaemonPod, set: DaemonSet, hashes: readonly string[]): boolean {
  const generation = own(pod.metadata.labels, GENERATION_LABEL);
  return (
    hashes.includes(hashOf(pod) ?? '') ||
    (generation !== undefined && generation === generationOf(set))
  );
}

/** A node's pod. The scheduler binds it, and its affinity allows no other node. */
export function podFor(set: DaemonSet, hash: string, node: string): Draft<Pod> {
  const { metadata, spec = { containers: [] } } = podFromTemplate(
    DaemonSets,
    set,
    set.spec?.template,
  );
  const generation = generationOf(set);
  const labels = {
    ...metadata.labels,
    [HASH_LABEL]: hash,
    ...(generation && { [GENERATION_LABEL]: generation }),
  };
  const pin = { matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] };
  const nodeAffinity = {
    ...spec.affinity?.nodeAffinity,
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [pin] },
  };
  return {
    metadata: { ...metadata, labels },
    spec: {
      ...spec,
      tolerations: tolerationsOf(spec),
      affinity: { ...spec.affinity, nodeAffinity },
    },
  };
}

function generationOf({ metadata }: DaemonSet): string | undefined {
  return own(metadata.annotations, GENERATION_ANNOTATION);
}
