import { expect } from '@jest/globals';
import {
  ConfigMaps,
  defineResource,
  Events,
  type OwnerReference,
  type Resource,
  type WholeObject,
} from '@kcm/core';
import { consistently, eventually, type Cluster } from '@kcm/envtest';

export const custom = (kind: string) =>
  defineResource({
    group: 'example.com',
    version: 'v1',
    kind,
    plural: `${kind.toLowerCase()}s`,
    namespaced: true,
  });

export const definitionOf = ({ id, group, kind, plural }: Resource) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: id },
  spec: {
    group,
    names: { kind, plural },
    scope: 'Namespaced',
    versions: [
      { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
    ],
  },
});

interface Recipe {
  readonly kind?: Resource;
  readonly owners?: OwnerReference[];
  readonly finalizers?: string[];
}

/** Makes objects, each with the few things that a scenario does to one. */
export function maker({ cluster: { client }, namespace }: { cluster: Cluster; namespace: string }) {
  return async (name: string, { kind = ConfigMaps, owners, finalizers }: Recipe = {}) => {
    const at = kind.namespaced ? { namespace, name } : { name: `${namespace}-${name}` };
    const made: WholeObject = await client.create(kind, {
      metadata: { ...at, ownerReferences: owners, finalizers },
    });
    const { uid } = made.metadata;
    const ref = { apiVersion: kind.apiVersion, kind: kind.kind, name: at.name, uid };
    const read = async () => (await client.get(kind, at))?.metadata;
    return {
      ref,
      blocking: { ...ref, blockOwnerDeletion: true },
      read,
      edit: (metadata: object) => client.patch(kind, at, { metadata }),
      delete: (propagationPolicy: 'Background' | 'Foreground' | 'Orphan' = 'Background') =>
        client.delete(kind, at, { propagationPolicy }),
      goes: () => eventually(async () => (await read()) === undefined),
      terminates: () => eventually(async () => (await read())?.deletionTimestamp !== undefined),
      stays: () => consistently(async () => (await read())?.uid === uid),
      comesToHave: (references: OwnerReference[]) =>
        eventually(async () => {
          const metadata = await read();
          expect(metadata).toBeDefined();
          expect(metadata?.ownerReferences ?? []).toEqual(references);
        }),
    };
  };
}

export function eventAbout({ client }: Cluster, { uid }: OwnerReference) {
  return eventually(async () => {
    const { items } = await client.list(Events, { fieldSelector: `involvedObject.uid=${uid}` });
    return items[0] ?? false;
  });
}
