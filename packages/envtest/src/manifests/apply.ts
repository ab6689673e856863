import { randomUUID } from 'node:crypto';
import {
  conditionOf,
  CustomResourceDefinitions,
  messageOf,
  type Client,
  type DiscoveredResource,
  type WholeObject,
} from '@kcm/core';
import { eventually } from '../eventually.js';
import type { Manifest, ManifestObject } from './parse.js';

/** Other objects need these to exist, wherever they stand in the file. */
const FIRST = ['Namespace', 'CustomResourceDefinition'];

/** Applies manifests on the server's side, and returns the stored objects in the order given. */
export async function applyManifests(
  client: Client,
  manifests: readonly Manifest[],
  namespace: string,
): Promise<WholeObject[]> {
  const stored = new Map<Manifest, WholeObject>();
  const rank = ({ object }: Manifest): number => (FIRST.includes(object.kind) ? 0 : 1);
  let { resources } = await client.discover();
  for (const manifest of manifests.toSorted((a, b) => rank(a) - rank(b))) {
    const { object, origin } = manifest;
    try {
      const result = await applyOne(client, resourceOf(object, resources), object, namespace);
      stored.set(manifest, result);
      if (object.kind === 'CustomResourceDefinition') resources = await served(client, result);
    } catch (cause) {
      throw new Error(`${origin}: ${messageOf(cause)}`, { cause });
    }
  }
  return manifests.flatMap((manifest) => stored.get(manifest) ?? []);
}

function resourceOf(
  { apiVersion, kind }: ManifestObject,
  resources: readonly DiscoveredResource[],
): DiscoveredResource {
  const ofKind = resources.filter((resource) => resource.kind === kind);
  const found = ofKind.find((resource) => resource.apiVersion === apiVersion);
  if (found) return found;
  const hint = ofKind[0] ? `it has one in ${ofKind[0].apiVersion}` : 'is its CRD installed?';
  throw new Error(`the server has no kind ${kind} in ${apiVersion}: ${hint}`);
}

function applyOne(
  client: Client,
  resource: DiscoveredResource,
  object: ManifestObject,
  defaultNamespace: string,
): Promise<WholeObject> {
  const { metadata } = object;
  // An apply needs a name, and unlike a create it refuses a misspelt field.
  const name =
    metadata.name || `${metadata.generateName?.slice(0, 55) ?? ''}${randomUUID().slice(0, 8)}`;
  const namespace = resource.namespaced ? metadata.namespace || defaultNamespace : undefined;
  // What `kubectl get -o yaml` adds would tie the object to the cluster that it came from.
  const exported = { managedFields: undefined, resourceVersion: undefined, uid: undefined };
  const body = { ...object, metadata: { ...metadata, ...exported, name, namespace } };
  return client.patch(resource, { namespace, name }, body, { type: 'apply' });
}

/** Waits until a definition's kind can be used, and returns all that the server then offers. */
async function served(
  client: Client,
  { metadata }: WholeObject,
): Promise<readonly DiscoveredResource[]> {
  const outcome = await eventually(async () => {
    const definition = await client.get(CustomResourceDefinitions, metadata);
    if (!definition) return new Error('it was deleted');
    const names = conditionOf(definition, 'NamesAccepted');
    if (names?.status === 'False') return new Error(names.message);
    const { resources } = await client.discover();
    const isListed = ({ name, served }: { name: string; served: boolean }): boolean =>
      !served || resources.some(({ id, version }) => id === metadata.name && version === name);
    return definition.spec.versions.every(isListed) && resources;
  });
  if (outcome instanceof Error) throw outcome;
  return outcome;
}
