import { own } from '@kcm/core';
import { millisOf, sum } from './amounts.js';
import type { ScaledPod } from './pods.js';

type Container = NonNullable<NonNullable<ScaledPod['spec']>['initContainers']>[number];

export interface RequestQuery {
  readonly resource: string;
  /** Default: the whole pod. */
  readonly container?: string;
  readonly podLevelResources: boolean;
}

/** What a utilization is a percentage of, in thousandths. It throws if the pod does not say. */
export function requestOf(pod: ScaledPod, query: RequestQuery): bigint {
  const { resource, container: wanted, podLevelResources } = query;
  const { containers = [], initContainers = [], resources } = pod.spec ?? {};
  if (podLevelResources && !wanted && Object.keys(resources?.requests ?? {}).length > 0) {
    return podLevelRequestOf(pod, resource);
  }
  const running = [...containers, ...initContainers.filter(isSidecar)];
  const amounts = running
    .filter(({ name }) => !wanted || name === wanted)
    .map((container) => {
      const amount = amountIn(container.resources?.requests, resource);
      if (amount !== undefined) return amount;
      const where = `container ${container.name} of Pod ${pod.metadata.name}`;
      throw new Error(`missing request for ${resource} in ${where}`);
    });
  return sum(amounts);
}

/** What the scheduler reserves for the pod. */
function podLevelRequestOf(pod: ScaledPod, resource: string): bigint {
  const request = amountIn(pod.spec?.resources?.requests, resource) ?? peakOf(pod, resource);
  const overhead = amountIn(pod.spec?.overhead, resource);
  if (request === undefined && overhead === undefined) {
    throw new Error(`missing pod-level request for ${resource} in Pod ${pod.metadata.name}`);
  }
  return (request ?? 0n) + (overhead ?? 0n);
}

/** The most that the containers ask for at any one time. An init container runs beside earlier sidecars. */
function peakOf({ spec }: ScaledPod, resource: string): bigint | undefined {
  const { containers = [], initContainers = [] } = spec ?? {};
  const asked = ({ resources }: Container) => amountIn(resources?.requests, resource);
  if ([...containers, ...initContainers].every((one) => asked(one) === undefined)) return undefined;
  const together = (group: readonly Container[]) => sum(group.map((one) => asked(one) ?? 0n));
  return initContainers
    .map((one, i) => together([...initContainers.slice(0, i).filter(isSidecar), one]))
    .reduce(
      (a, b) => (b > a ? b : a),
      together([...containers, ...initContainers.filter(isSidecar)]),
    );
}

function isSidecar({ restartPolicy }: Container): boolean {
  return restartPolicy === 'Always';
}

function amountIn(
  list: Readonly<Record<string, string>> | undefined,
  resource: string,
): bigint | undefined {
  const text = own(list, resource);
  return text === undefined ? undefined : millisOf(text);
}
