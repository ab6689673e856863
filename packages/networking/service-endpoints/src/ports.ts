import type { Model } from '@kcm/core';
import type { PodView, ServiceView } from './views.js';

export type Port = Model<'DiscoveryV1EndpointPort'>;

/** The ports that all the endpoints of one slice share. */
export interface PortSet {
  /** Equal for equal ports, in whatever order. */
  readonly key: string;
  readonly ports: readonly Port[];
}

export function portSetOf(ports: readonly Port[]): PortSet {
  const parts = ports.map(({ name = '', port, protocol, appProtocol }) =>
    JSON.stringify([name, port, protocol, appProtocol]),
  );
  return { key: parts.sort().join(), ports };
}

export const NO_PORTS = portSetOf([]);

/** Finds where each pod serves a Service's ports. A port that a pod does not name is left out. */
export function portResolver(service: ServiceView): (pod: PodView) => PortSet {
  const servicePorts = service.spec?.ports ?? [];
  const known = new Map<string, PortSet>();
  const resolve = (pod: PodView): PortSet => {
    let named: Map<string, number> | undefined;
    const numbers = servicePorts.map(({ port, targetPort = port, protocol = '' }) =>
      typeof targetPort === 'string'
        ? (named ??= namedPortsOf(pod)).get(`${protocol} ${targetPort}`)
        : targetPort,
    );
    const signature = numbers.join();
    const set =
      known.get(signature) ??
      portSetOf(
        servicePorts.flatMap(({ name = '', protocol, appProtocol }, i) =>
          numbers[i] === undefined ? [] : [{ name, port: numbers[i], protocol, appProtocol }],
        ),
      );
    known.set(signature, set);
    return set;
  };
  // The cache gives pods of one template the same lists of containers.
  let last: { spec: PodView['spec']; set: PortSet } | undefined;
  return (pod) => {
    const { spec } = pod;
    const isSibling =
      spec?.containers === last?.spec?.containers &&
      spec?.initContainers === last?.spec?.initContainers;
    if (!last || !isSibling) last = { spec, set: resolve(pod) };
    return last.set;
  };
}

/** By protocol and name. Of two that have both in common, the first counts. */
function namedPortsOf({ spec }: PodView): Map<string, number> {
  const sidecars = spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always');
  return new Map(
    [...(spec?.containers ?? []), ...(sidecars ?? [])]
      .flatMap(({ ports = [] }) => ports)
      .map(
        ({ protocol = '', name = '', containerPort }) =>
          [`${protocol} ${name}`, containerPort] as const,
      )
      .reverse(),
  );
}
