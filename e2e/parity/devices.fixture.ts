import { expect } from '@jest/globals';
import { Events, Pods, ResourceClaims, ResourceClaimTemplates } from '@kcm/core';
import { eventually } from '@kcm/envtest';

export const FINALIZER = 'resource.kubernetes.io/delete-protection';

export const claimSpec = (more = {}) => ({
  devices: { requests: [{ name: 'gpu', exactly: { deviceClassName: 'gpu', ...more } }] },
});

export const consumer = ({ metadata: { name, uid } }) => ({ resource: 'pods', name, uid });

/** Makes pods and claims in one namespace, and plays the scheduler and the kubelet for them. */
export function devicesIn({ cluster, namespace }) {
  const { client } = cluster;
  const at = (name) => ({ namespace, name });
  const status = (kind, name, status) =>
    client.patch(kind, at(name), { status }, { subresource: 'status' });
  return {
    ...{ client, at, status },
    template: (name, spec = claimSpec(), metadata = {}) =>
      client.create(ResourceClaimTemplates, { metadata: at(name), spec: { metadata, spec } }),
    claim: (name) => client.create(ResourceClaims, { metadata: at(name), spec: claimSpec() }),
    /** Both maps go from the name of an entry to that of its template or claim. */
    pod: (name, { templates = {}, claims = {}, nodeName = undefined, finalizers = [] }) =>
      client.create(Pods, {
        metadata: { ...at(name), finalizers },
        spec: {
          nodeName,
          containers: [{ name: 'c', image: 'c' }],
          resourceClaims: [
            ...Object.entries(templates).map(([name, to]) => ({
              name,
              resourceClaimTemplateName: to,
            })),
            ...Object.entries(claims).map(([name, to]) => ({ name, resourceClaimName: to })),
          ],
        },
      }),
    async allocate(name, reservedFor, { finalizers = [FINALIZER], ...result } = {}) {
      await client.patch(ResourceClaims, at(name), { metadata: { finalizers } });
      const device = { driver: 'gpu.example.com', pool: namespace, device: 'a', ...result };
      const allocation = { devices: { results: [{ request: 'gpu', ...device }] } };
      return status(ResourceClaims, name, { allocation, reservedFor });
    },
    finish: (name) => status(Pods, name, { phase: 'Succeeded' }),
    claims: async () => (await client.list(ResourceClaims, { namespace })).items,
    /** Waits until a pod's status has records of these entries, and gives their claims' names. */
    recorded: (name, ...entries) =>
      eventually(async () => {
        const list = (await client.get(Pods, at(name))).status.resourceClaimStatuses ?? [];
        expect(list.map((one) => one.name).sort()).toEqual(entries);
        return Object.fromEntries(list.map((one) => [one.name, one.resourceClaimName]));
      }),
    reserved: (name, ...consumers) =>
      cluster.eventually(ResourceClaims, at(name), ({ status }) => {
        expect(status.reservedFor?.map((one) => one.name).sort() ?? []).toEqual(consumers);
      }),
    freed: (name) =>
      cluster.eventually(ResourceClaims, at(name), ({ metadata, status }) => {
        expect([metadata.finalizers ?? [], status]).toEqual([[], {}]);
      }),
    gone: (name) => eventually(async () => !(await client.get(ResourceClaims, at(name)))),
    event: (name, reason, message = '') =>
      eventually(async () => {
        const { items } = await client.list(Events, { namespace });
        const isIt = (one) =>
          one.involvedObject.name === name &&
          one.reason === reason &&
          one.message.includes(message);
        return items.find(isIt) ?? false;
      }),
  };
}
