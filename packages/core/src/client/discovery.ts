import { defineResource, type Resource } from '../api/resource.js';
import { isRecord } from '../api/values.js';
import { DecodeError } from '../codec/codec.js';
import type { RequestPolicy, Rest } from './rest.js';

const ACCEPT = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(',');

/** A resource that the server serves, with what can be done to it. */
export interface DiscoveredResource extends Resource {
  readonly verbs: readonly string[];
  readonly subresources: readonly string[];
  readonly shortNames: readonly string[];
}

/** An API group at one version. The core group is empty. */
export interface GroupVersion {
  readonly group: string;
  readonly version: string;
}

/** What the server offers at one moment. */
export interface Discovery {
  /** Every resource at every version. Within a group, the preferred version comes first. */
  readonly resources: readonly DiscoveredResource[];
  /** Every group version that is served, with resources or without. */
  readonly served: readonly GroupVersion[];
  /** Group versions whose server did not answer. What they hold is unknown, not absent. */
  readonly failed: readonly GroupVersion[];
}

interface WireResource {
  readonly resource: string;
  readonly responseKind?: { readonly kind?: string } | null;
  readonly scope: string;
  readonly verbs?: string[] | null;
  readonly shortNames?: string[];
  readonly subresources?: { readonly subresource: string }[];
}

interface WireGroup {
  readonly metadata?: { readonly name?: string };
  readonly versions?: { version: string; freshness?: string; resources?: WireResource[] }[];
}

/** Reads aggregated discovery, which takes two requests however many groups there are. */
export async function discover(rest: Rest, policy: RequestPolicy): Promise<Discovery> {
  const documents = await Promise.all(
    ['/api', '/apis'].map((path) => rest.json({ ...policy, path, accept: ACCEPT })),
  );
  const resources: DiscoveredResource[] = [];
  const served: GroupVersion[] = [];
  const failed: GroupVersion[] = [];
  for (const { metadata, versions = [] } of documents.flatMap(groupsIn)) {
    for (const { version, freshness, resources: listed = [] } of versions) {
      const groupVersion = { group: metadata?.name ?? '', version };
      const isStale = freshness === 'Stale';
      (isStale ? failed : served).push(groupVersion);
      if (!isStale) resources.push(...listed.flatMap((wire) => resourceIn(groupVersion, wire)));
    }
  }
  return { resources, served, failed };
}

function groupsIn(document: unknown): WireGroup[] {
  if (!isRecord(document) || document.kind !== 'APIGroupDiscoveryList') {
    throw new DecodeError(
      'the server has no aggregated discovery, which came with Kubernetes 1.27',
    );
  }
  return (document.items ?? []) as WireGroup[];
}

function resourceIn(groupVersion: GroupVersion, wire: WireResource): DiscoveredResource[] {
  const kind = wire.responseKind?.kind;
  // An entry without a kind only carries subresources.
  if (!kind) return [];
  const namespaced = wire.scope === 'Namespaced';
  return [
    {
      ...defineResource({ ...groupVersion, kind, plural: wire.resource, namespaced }),
      verbs: wire.verbs ?? [],
      subresources: wire.subresources?.map(({ subresource }) => subresource) ?? [],
      shortNames: wire.shortNames ?? [],
    },
  ];
}

/** Each resource once, at the most preferred version that has it. */
export function preferredResources({ resources }: Discovery): DiscoveredResource[] {
  const preferred = new Map<string, DiscoveredResource>();
  for (const resource of resources) {
    if (!preferred.has(resource.id)) preferred.set(resource.id, resource);
  }
  return [...preferred.values()];
}
