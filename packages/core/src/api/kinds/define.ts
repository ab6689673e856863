import type { Whole } from '../model.js';
import { defineResource, groupOf, type Resource } from '../resource.js';

/** Calls are marked pure, so that a bundler drops the kinds that a program does not use. */
export function builtIn<Body>(
  apiVersion: string,
  kind: string,
  scope: 'namespaced' | 'cluster',
  plural = `${kind.toLowerCase()}s`,
): Resource<Whole<Body>> {
  return defineResource<Body>({
    group: groupOf(apiVersion),
    version: apiVersion.slice(apiVersion.indexOf('/') + 1),
    kind,
    plural,
    namespaced: scope === 'namespaced',
  });
}
