import { groupOf } from '../api/resource.js';
import type { DiscoveredResource, Discovery } from './discovery.js';

/** How an owner reference, a scale target or the like names a kind. */
export interface KindReference {
  /** Default: the core group. */
  readonly apiVersion?: string;
  readonly kind: string;
}

type Resources = Pick<Discovery, 'resources'>;
type ByGroupAndKind = Map<string, Map<string, DiscoveredResource[]>>;

/** Holds nothing but what can be worked out again from its key. */
const indexes = new WeakMap<Discovery['resources'], ByGroupAndKind>();

/**
 * Every resource that a reference may mean, the preferred version first. The group must match and
 * the version need not. As in Go, the kind is spelt as served or all in lower case.
 */
export function resourcesOfKind(
  { resources }: Resources,
  { apiVersion = '', kind }: KindReference,
): readonly DiscoveredResource[] {
  return indexOf(resources).get(groupOf(apiVersion))?.get(kind) ?? [];
}

/**
 * Where to read the object that a reference names: at its version if that is served, or else at
 * the preferred one. There is no such place if two resources share the kind, since absence from
 * one of them would prove nothing.
 */
export function resolveKind(
  discovery: Resources,
  reference: KindReference,
): DiscoveredResource | undefined {
  let found: DiscoveredResource | undefined;
  for (const resource of resourcesOfKind(discovery, reference)) {
    if (!resource.verbs.includes('get')) continue;
    if (found && found.id !== resource.id) return undefined;
    if (!found || resource.apiVersion === reference.apiVersion) found = resource;
  }
  return found;
}

function indexOf(resources: Discovery['resources']): ByGroupAndKind {
  let index = indexes.get(resources);
  if (index) return index;
  indexes.set(resources, (index = new Map<string, Map<string, DiscoveredResource[]>>()));
  for (const resource of resources) {
    const kinds = index.get(resource.group) ?? new Map<string, DiscoveredResource[]>();
    index.set(resource.group, kinds);
    for (const kind of new Set([resource.kind, resource.kind.toLowerCase()])) {
      kinds.set(kind, [...(kinds.get(kind) ?? []), resource]);
    }
  }
  return index;
}
