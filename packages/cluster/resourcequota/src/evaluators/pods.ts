import { isFinished, Pods, type ObjectOf } from '@kcm/core';
import { Amounts, ONE } from '../amounts.js';
import { selectsClass, type Evaluator, type Scope } from './evaluator.js';

const view = Pods.select(
  'metadata.deletionGracePeriodSeconds',
  'spec.activeDeadlineSeconds',
  'spec.priorityClassName',
  'spec.overhead',
  'spec.resources',
  'spec.containers.name',
  'spec.containers.resources',
  'spec.initContainers.name',
  'spec.initContainers.resources',
  'spec.initContainers.restartPolicy',
  ...(['podAffinity', 'podAntiAffinity'] as const).flatMap((sort) =>
    (['namespaces', 'namespaceSelector'] as const).flatMap(
      (field) =>
        [
          `spec.affinity.${sort}.requiredDuringSchedulingIgnoredDuringExecution.${field}`,
          `spec.affinity.${sort}.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm.${field}`,
        ] as const,
    ),
  ),
  'status.phase',
  'status.qosClass',
  'status.conditions[type=PodResizePending].reason',
  'status.containerStatuses.name?',
  'status.containerStatuses.resources',
  'status.containerStatuses.allocatedResources',
  'status.initContainerStatuses.name?',
  'status.initContainerStatuses.resources',
  'status.initContainerStatuses.allocatedResources',
);

type Pod = ObjectOf<typeof view>;
type Container = NonNullable<Pod['spec']>['containers'][number];
type Side = 'requests' | 'limits';

const COMPUTE = ['cpu', 'memory', 'ephemeral-storage'];
const NAMES = new Set([
  'pods',
  ...COMPUTE.flatMap((name) => [name, `requests.${name}`, `limits.${name}`]),
]);
const HUGE_PAGES = 'hugepages-';

export const pods: Evaluator<Pod> = {
  view,
  counts: (name) =>
    NAMES.has(name) ||
    name.startsWith(HUGE_PAGES) ||
    name.startsWith(`requests.${HUGE_PAGES}`) ||
    (name.startsWith('requests.') && isExtended(name)),

  chargeOf(pod, now) {
    const charge = new Amounts();
    if (isFinished(pod) || now >= (expiryOf(pod) ?? Infinity)) return charge;
    charge.set('pods', ONE);
    for (const [name, amount] of totalOf(pod, 'requests')) {
      const isNative = COMPUTE.includes(name) || name.startsWith(HUGE_PAGES);
      if (isNative) charge.set(name, amount);
      if (isNative || isExtended(name)) charge.set(`requests.${name}`, amount);
    }
    for (const [name, amount] of totalOf(pod, 'limits')) {
      if (COMPUTE.includes(name)) charge.set(`limits.${name}`, amount);
    }
    return charge;
  },
  isInScope,
  expiryOf,
};

/** A pod on a lost node may never finish terminating, and must not keep its replacement out. */
function expiryOf({ metadata }: Pod): number | undefined {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = metadata;
  if (deletionTimestamp === undefined) return undefined;
  return Date.parse(deletionTimestamp) + deletionGracePeriodSeconds * 1000;
}

function isExtended(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/');
}

function totalOf(pod: Pod, side: Side): Amounts {
  const total = totalOfContainers(pod, side);
  for (const [name, amount] of Amounts.largestOf(pod.spec?.resources?.[side])) {
    if (name === 'cpu' || name === 'memory' || name.startsWith(HUGE_PAGES)) total.set(name, amount);
  }
  for (const [name, amount] of Amounts.largestOf(pod.spec?.overhead)) {
    // What has no limit still has none with the overhead.
    if (side === 'requests' || !total.of(name).isZero) total.add(name, amount);
  }
  return total;
}

/** The most that runs at once: the containers with every sidecar, or an init container with the sidecars before it. */
function totalOfContainers(pod: Pod, side: Side): Amounts {
  const heldBy = holdings(pod, side);
  const sidecars = new Amounts();
  const peak = new Amounts();
  for (const container of pod.spec?.initContainers ?? []) {
    if (container.restartPolicy === 'Always') sidecars.addAll(heldBy(container));
    else {
      for (const [name, amount] of Amounts.largestOf(container.resources?.[side])) {
        peak.raise(name, amount.plus(sidecars.of(name)));
      }
    }
  }
  const total = new Amounts();
  for (const container of pod.spec?.containers ?? []) total.addAll(heldBy(container));
  total.addAll(sidecars);
  for (const [name, amount] of peak) total.raise(name, amount);
  return total;
}

/** During a resize a container holds the most of what it has, was allocated and asks for, unless it cannot get that. */
function holdings({ status }: Pod, side: Side): (container: Container) => Amounts {
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const byName = new Map(statuses.map((one) => [one.name, one]));
  const isInfeasible = status?.conditions?.[0]?.reason === 'Infeasible';
  return ({ name, resources }) => {
    const actual = byName.get(name);
    if (!actual?.resources) return Amounts.largestOf(resources?.[side]);
    return Amounts.largestOf(
      isInfeasible ? undefined : resources?.[side],
      actual.resources[side],
      side === 'requests' ? actual.allocatedResources : undefined,
    );
  };
}

function isInScope({ spec, status }: Pod, scope: Scope): boolean {
  switch (scope.scopeName) {
    case 'Terminating':
      return spec?.activeDeadlineSeconds !== undefined;
    case 'NotTerminating':
      return spec?.activeDeadlineSeconds === undefined;
    case 'BestEffort':
      return status?.qosClass === 'BestEffort';
    case 'NotBestEffort':
      return status?.qosClass !== 'BestEffort';
    case 'PriorityClass':
      return selectsClass(scope, [spec?.priorityClassName]);
    case 'CrossNamespacePodAffinity':
      return [spec?.affinity?.podAffinity, spec?.affinity?.podAntiAffinity]
        .flatMap((rules) => [
          ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
          ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(
            ({ podAffinityTerm }) => podAffinityTerm,
          ),
        ])
        .some((term) => Boolean(term.namespaces?.length) || term.namespaceSelector !== undefined);
    default:
      return false;
  }
}
