import type { DiscoveredResource } from '@kcm/core';

/** They are many, short-lived, and expire by themselves. */
const IGNORED = new Set(['events', 'events.events.k8s.io']);

/** Whether the objects of a resource that can be watched may be dependents. */
export function isCollectable({ id, verbs }: DiscoveredResource): boolean {
  return !IGNORED.has(id) && verbs.includes('delete');
}
