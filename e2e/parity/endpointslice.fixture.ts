import { expect } from '@jest/globals';
import { EndpointSlices, Events, Nodes, Pods, Services } from '@kcm/core';
import { eventually } from '@kcm/envtest';

export const ZONE = 'topology.kubernetes.io/zone';
export const MANAGED_BY = 'endpointslice.kubernetes.io/managed-by';
export const MANAGER = 'endpointslice-controller.k8s.io';
export const AUTO = { annotations: { 'service.kubernetes.io/topology-mode': 'Auto' } };

/** Three ready nodes of one size, `node-a` in zone `a` and so on, and `plain`, which has no zone and is not ready. */
export async function makeNodes({ client }) {
  await client.create(Nodes, { metadata: { name: 'plain' } });
  for (const zone of ['a', 'b', 'c']) {
    await client.create(Nodes, {
      metadata: { name: `node-${zone}`, labels: { [ZONE]: zone } },
      status: { allocatable: { cpu: '4' }, conditions: [{ type: 'Ready', status: 'True' }] },
    });
  }
}

export function readiness(isReady, lastTransitionTime = '2026-01-01T00:00:00Z') {
  return {
    conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime }],
  };
}

export const endpointsOf = (slices) => slices.flatMap(({ endpoints }) => endpoints ?? []);

/** A Service and its pods, whose status the test writes. */
export function stage({ cluster: { client }, namespace }, serviceName = 'web') {
  const at = (name) => ({ namespace, name });
  const setStatus = (id, status) =>
    client.patch(Pods, at(`pod-${id}`), { status }, { subresource: 'status' });
  const slices = async () => {
    const labelSelector = `kubernetes.io/service-name=${serviceName},${MANAGED_BY}=${MANAGER}`;
    return (await client.list(EndpointSlices, { namespace, labelSelector })).items;
  };
  const until = (pick, expected) =>
    eventually(async () => {
      const seen = await slices();
      expect(pick(seen)).toEqual(expected);
      return seen;
    });

  return {
    client,
    at,
    setStatus,
    slices,
    until,
    service: (spec = {}, metadata = {}) =>
      client.create(Services, {
        metadata: { ...at(serviceName), ...metadata },
        spec: { selector: { app: 'web' }, ports: [{ port: 80 }], ...spec },
      }),
    editService: (changes) => client.patch(Services, at(serviceName), changes),
    async pod(id, { ports = [], spec = {}, status = {}, metadata = {}, node = 'node-a' } = {}) {
      await client.create(Pods, {
        metadata: { ...at(`pod-${id}`), labels: { app: 'web' }, ...metadata },
        spec: { nodeName: node, containers: [{ name: 'main', image: 'x', ports }], ...spec },
      });
      const podIPs = [{ ip: `10.1.0.${id}` }, { ip: `fd00:1::${id}` }];
      return setStatus(id, { phase: 'Running', podIPs, ...readiness(true), ...status });
    },
    /** Waits until the slices list exactly these pods, and `pick` gives these values for them. */
    endpoints: (pick, expected) =>
      until(
        (seen) =>
          endpointsOf(seen)
            .map((one) => [one.targetRef.name, pick(one)])
            .sort(),
        Object.entries(expected)
          .map(([id, value]) => [`pod-${id}`, value])
          .sort(),
      ),
    /** Waits until the slices list exactly these pods. */
    lists: (...ids) =>
      until(
        (seen) =>
          endpointsOf(seen)
            .map(({ targetRef }) => targetRef.name)
            .sort(),
        ids.map((id) => `pod-${id}`).sort(),
      ),
    event: (expected) =>
      eventually(async () => {
        const { items } = await client.list(Events, { namespace });
        const source = { component: 'endpoint-slice-controller' };
        expect(items).toContainEqual(expect.objectContaining({ source, ...expected }));
      }),
  };
}
