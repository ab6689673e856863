import type { KubeObject, ObjectName } from '../api/model.js';
import { namedSelector } from '../client/paths.js';
import type { IndexedView, Scope } from './cache.js';

/**
 * Watches and caches only some objects of a kind. The server does the selecting, so an object that
 * leaves the scope looks deleted. Narrowing twice keeps what both allow.
 */
export function narrowed<T extends KubeObject>(view: IndexedView<T>, scope: Scope): IndexedView<T> {
  const { namespace = scope.namespace, labelSelector, fieldSelector } = view.scope ?? {};
  if (scope.namespace !== undefined && scope.namespace !== namespace) {
    throw new TypeError(
      `${view.id} cannot be narrowed to both ${namespace ?? ''} and ${scope.namespace}`,
    );
  }
  return {
    ...view,
    scope: {
      namespace: view.namespaced ? namespace : undefined,
      labelSelector: both(labelSelector, scope.labelSelector),
      fieldSelector: both(fieldSelector, scope.fieldSelector),
    },
  };
}

/** What a list or watch of the view asks for. */
export function scopeOf({ scope, onlyName }: IndexedView): Scope {
  const byName = onlyName === undefined ? undefined : namedSelector(onlyName);
  return { ...scope, fieldSelector: both(scope?.fieldSelector, byName) };
}

/** Equal for two views that hold the same objects, and empty for one that holds them all. */
export function scopeId({ scope = {}, onlyName }: IndexedView): string {
  const parts = [scope.namespace, scope.labelSelector, scope.fieldSelector];
  const name = onlyName === undefined ? '' : `/${onlyName}`;
  return parts.some(Boolean) ? `${name}?${parts.join('&')}` : name;
}

/** Whether an object of this name can be in the view. Only the server knows if its selectors match. */
export function mayHold({ scope, onlyName }: IndexedView, at: ObjectName): boolean {
  return (onlyName ?? at.name) === at.name && (scope?.namespace ?? at.namespace) === at.namespace;
}

export function hasSelectors({ scope }: IndexedView): boolean {
  return Boolean(scope?.labelSelector ?? scope?.fieldSelector);
}

function both(a: string | undefined, b: string | undefined): string | undefined {
  return [a, b].filter(Boolean).join() || undefined;
}
