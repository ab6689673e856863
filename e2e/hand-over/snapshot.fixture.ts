import { expect } from '@jest/globals';
import {
  ConfigMaps,
  Deployments,
  EndpointSlices,
  HorizontalPodAutoscalers,
  Namespaces,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  ReplicaSets,
  ServiceAccounts,
  Services,
  VolumeAttachments,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';

/** Begins the names of the namespaces, nodes and volumes that are meant to change. */
export const BUSY = 'busy';

const KINDS = [
  ConfigMaps,
  Deployments,
  EndpointSlices,
  HorizontalPodAutoscalers,
  Namespaces,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  ReplicaSets,
  ServiceAccounts,
  Services,
  VolumeAttachments,
];

/** Everything that the controllers write, bar the busy objects, as `plural namespace/name` to object. */
export async function snapshot({ client }) {
  const lists = await Promise.all(KINDS.map((kind) => client.list(kind)));
  return Object.fromEntries(
    lists.flatMap(({ items }, i) =>
      items
        .filter(
          ({ metadata, spec }) =>
            !(metadata.namespace ?? spec?.nodeName ?? metadata.name).startsWith(BUSY),
        )
        .map((one) => [
          `${KINDS[i].plural} ${one.metadata.namespace ?? ''}/${one.metadata.name}`,
          one,
        ]),
    ),
  );
}

/** Compares only the objects whose version differs, so that a failure shows just those. */
export function expectUnchanged(before, after, normalize = (_key, object) => object) {
  const keys = Object.keys({ ...before, ...after }).filter(
    (key) => before[key]?.metadata.resourceVersion !== after[key]?.metadata.resourceVersion,
  );
  const pick = (objects) =>
    Object.fromEntries(keys.map((key) => [key, objects[key] && normalize(key, objects[key])]));
  expect(pick(after)).toEqual(pick(before));
}

/** Waits until nothing has changed for a while, and returns the snapshot. */
export function quiet(cluster, forMs) {
  return eventually(async () => {
    const before = await snapshot(cluster);
    await consistently(async () => expectUnchanged(before, await snapshot(cluster)), { forMs });
    return before;
  });
}
