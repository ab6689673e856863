import {
  matchesNodeAffinity,
  Nodes,
  untoleratedTaint,
  type Model,
  type ObjectOf,
  type Toleration,
} from '@kcm/core';

type PodSpec = Model<'V1PodSpec'>;

export const DaemonNodes = Nodes.select('metadata.labels', 'spec.taints');
export type DaemonNode = ObjectOf<typeof DaemonNodes>;

export type Eligibility =
  /** It should have a pod. */
  | 'eligible'
  /** A NoSchedule taint keeps a new pod off, and lets one that is there stay. */
  | 'unschedulable'
  /** It should have no pod. */
  | 'excluded'
  /** There is no such node. */
  | 'gone';

const tolerating = (name: string, effect: string): Toleration => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
  effect,
});
const STANDARD = [
  ...['not-ready', 'unreachable'].map((name) => tolerating(name, 'NoExecute')),
  ...['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'].map((name) =>
    tolerating(name, 'NoSchedule'),
  ),
];
const ON_HOST_NETWORK = [...STANDARD, tolerating('network-unavailable', 'NoSchedule')];

/** The template's tolerations and those of every daemon pod, which replace any like them that has a time limit. */
export function tolerationsOf(spec: PodSpec | undefined): Toleration[] {
  const standard = spec?.hostNetwork ? ON_HOST_NETWORK : STANDARD;
  const given = (spec?.tolerations ?? []).map(
    (one) =>
      standard.find(
        ({ key, operator, effect }) =>
          one.key === key && one.operator === operator && one.effect === effect,
      ) ?? one,
  );
  return [...given, ...standard.filter((one) => !given.includes(one))];
}

/** Judges nodes for a template as the scheduler would. Resources are left to the scheduler. */
export function eligibilityFor(
  spec: PodSpec | undefined,
): (node: DaemonNode | undefined) => Eligibility {
  const tolerations = tolerationsOf(spec);
  return (node) => {
    if (!node) return 'gone';
    if (spec?.nodeName && spec.nodeName !== node.metadata.name) return 'excluded';
    if (!matchesNodeAffinity(spec, node)) return 'excluded';
    if (untoleratedTaint(node.spec?.taints, tolerations, ['NoExecute'])) return 'excluded';
    return untoleratedTaint(node.spec?.taints, tolerations) ? 'unschedulable' : 'eligible';
  };
}
