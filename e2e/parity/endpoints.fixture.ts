import { expect } from '@jest/globals';
import { Endpoints, EndpointSlices } from '@kcm/core';
import { eventually } from '@kcm/envtest';
import { MANAGED_BY, stage } from './endpointslice.fixture.js';

export const CONTROLLERS = ['endpoints-controller', 'endpointslice-mirroring-controller'];
export const MIRRORING = 'endpointslicemirroring-controller.k8s.io';

const portsIn = (ports) =>
  (ports ?? [])
    .map(({ port }) => port)
    .sort()
    .join();

/** The Service named `web`, with its Endpoints and their mirrors. */
export function legacy(scene) {
  const { cluster, namespace } = scene;
  const base = stage(scene);
  const at = base.at('web');
  const mirrors = async () =>
    (
      await cluster.client.list(EndpointSlices, {
        namespace,
        labelSelector: `${MANAGED_BY}=${MIRRORING}`,
      })
    ).items;
  return {
    ...base,
    mirrors,
    write: (subsets, metadata) =>
      cluster.client.create(Endpoints, { metadata: { ...at, ...metadata }, subsets }),
    /** Waits for the subsets, each given as `ports: ready / not ready`. */
    subsets: (...expected) =>
      cluster.eventually(Endpoints, at, ({ subsets = [] }) => {
        const ips = (addresses = []) => addresses.map(({ ip }) => ip).join();
        const lines = subsets.map(
          ({ ports, addresses, notReadyAddresses }) =>
            `${portsIn(ports)}: ${ips(addresses)} / ${ips(notReadyAddresses)}`,
        );
        expect(lines.sort()).toEqual(expected);
      }),
    /** Waits for the mirrors, each given as `ports: addresses`, with a `?` after one that is not ready. */
    mirrored: (...expected) =>
      eventually(async () => {
        const slices = await mirrors();
        const lines = slices.map(({ ports, endpoints }) => {
          const listed = (endpoints ?? []).map(
            ({ addresses, conditions }) => addresses + (conditions.ready ? '' : '?'),
          );
          return `${portsIn(ports)}: ${listed.sort().join()}`;
        });
        expect(lines.sort()).toEqual(expected);
        return slices;
      }),
  };
}
