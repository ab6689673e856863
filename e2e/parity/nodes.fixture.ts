import { expect } from '@jest/globals';
import { conditionOf, Events, IPAddresses, Nodes, Pods, ServiceCIDRs } from '@kcm/core';
import { eventually } from '@kcm/envtest';

export const PREFIX = 'node.kubernetes.io/';

/** A node's taints as `key:effect`, without the prefix of the standard ones. */
export function taintsOf({ spec }) {
  return (spec.taints ?? [])
    .map(({ key, effect }) => `${key.replace(PREFIX, '')}:${effect}`)
    .sort();
}

export function hasTaints(cluster, name, ...expected) {
  return cluster.eventually(Nodes, { name }, (node) => {
    expect(taintsOf(node)).toEqual(expected.sort());
  });
}

export function tolerating(key, tolerationSeconds?) {
  return { key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds };
}

export function makePod({ client }, namespace, name, nodeName, ...tolerations) {
  const spec = { nodeName, tolerations, containers: [{ name: 'main', image: 'pause' }] };
  return client.create(Pods, { metadata: { namespace, name }, spec });
}

/** Waits for an event about an object, spelled `source type reason: message`. */
export function hasEvent({ client }, { namespace = 'default', name }, expected) {
  return eventually(async () => {
    const fieldSelector = `involvedObject.name=${name}`;
    const { items } = await client.list(Events, { namespace, fieldSelector });
    expect(
      items.map((one) => `${one.source.component} ${one.type} ${one.reason}: ${one.message}`),
    ).toContain(expected);
  });
}

export function makeAddress({ client }, name) {
  const labels = {
    'ipaddress.kubernetes.io/managed-by': 'ipallocator.k8s.io',
    'ipaddress.kubernetes.io/ip-family': 'IPv4',
  };
  const parentRef = { resource: 'services', namespace: 'default', name: 'web' };
  return client.create(IPAddresses, { metadata: { name, labels }, spec: { parentRef } });
}

/** Waits for a deleted ServiceCIDR to say that an address holds it. */
export const isHeld = (cluster, name) =>
  cluster.eventually(ServiceCIDRs, { name }, (one) => {
    expect(conditionOf(one, 'Ready')).toMatchObject({
      status: 'False',
      reason: 'Terminating',
      message:
        'There are still IPAddresses referencing the ServiceCIDR, please remove them or create a new ServiceCIDR',
    });
  });
