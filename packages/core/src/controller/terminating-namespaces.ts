import { Namespaces } from '../api/built-in.js';
import { isTerminating } from '../api/owners.js';
import type { Informers } from '../cache/informers.js';
import { ApiError } from '../client/errors.js';

/** The cache may be behind a new namespace of the same name, so a key that was refused tries again. */
export const RECHECK_NAMESPACE_MS = 5000;

/**
 * Tells whether a namespace is being deleted, from a cache that some controller keeps anyway. Its
 * pods go first, and every workload would otherwise send creates that are bound to be refused.
 */
export function terminatingNamespaces(informers: Informers): (name?: string) => boolean {
  const informer = informers.standing.find(({ view }) => view.id === Namespaces.id);
  return (name) => {
    const isCurrent = name !== undefined && informer && informer.failure === undefined;
    const namespace = isCurrent ? informer.store.get({ name }) : undefined;
    return namespace !== undefined && isTerminating(namespace);
  };
}

/** What the apiserver would answer to a create there. */
export function namespaceTerminating(name: string): ApiError {
  const message = `unable to create new content in namespace ${name} because it is being terminated`;
  const causes = [{ reason: 'NamespaceTerminating', field: 'metadata.namespace' }];
  return new ApiError(403, { reason: 'Forbidden', message, details: { causes } });
}
