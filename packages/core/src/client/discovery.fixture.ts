import { defineResource } from '../api/resource.js';
import type { DiscoveredResource, Discovery } from './discovery.js';

export function served(
  kind: string,
  { group = 'example.com', version = 'v1', plural = `${kind.toLowerCase()}s` } = {},
  verbs = ['get', 'list', 'watch', 'delete'],
): DiscoveredResource {
  const resource = defineResource({ group, version, kind, plural, namespaced: true });
  return { ...resource, verbs, subresources: [], shortNames: [] };
}

export function discoveryOf(resources: DiscoveredResource[], failed: Discovery['failed'] = []) {
  return { resources, served: resources, failed };
}
