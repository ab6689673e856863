import { expect } from '@jest/globals';
import { Events, Nodes, Pods } from '@kcm/core';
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
