import { matchesSelector, parseSelector, type Resource } from '@kcm/core';
import { RESOURCES } from './kinds.js';
import type { ApiObject, Fields } from './store.js';

const PATH =
  /^\/(?:api|apis\/([^/]+))\/[^/]+\/(?:namespaces\/([^/]+)\/(?!status$|finalize$))?([^/]+)(?:\/([^/]+))?(?:\/([^/]+))?$/;
const BY_ID = new Map(RESOURCES.map((resource) => [resource.id, resource]));

export interface WireRequest {
  readonly method: string;
  /** With the query. */
  readonly path: string;
  readonly headers: Readonly<Record<string, unknown>>;
  readonly body?: string;
}

/** A request, and what its URL says. */
export interface ApiRequest extends WireRequest {
  readonly query: URLSearchParams;
  readonly resource?: Resource;
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
  readonly isWatch: boolean;
}

export function parseRequest({ method, path: url, headers, body }: WireRequest): ApiRequest {
  const [path = '', search] = url.split('?');
  const [, group, namespace, plural = '', escaped, subresource] = PATH.exec(path) ?? [];
  const query = new URLSearchParams(search);
  const resource = BY_ID.get(group ? `${plural}.${group}` : plural);
  const [name, isWatch] = [escaped && decodeURIComponent(escaped), query.has('watch')];
  return { method, path, headers, body, query, resource, namespace, name, subresource, isWatch };
}

/** Whether an object is in the request's namespace and matches its selectors. */
export function selectionOf({ namespace, query }: ApiRequest): (object: ApiObject) => boolean {
  const labels = parseSelector(query.get('labelSelector') ?? '');
  const terms = (query.get('fieldSelector')?.split(',') ?? []).map((term) => {
    const [path = '', operator, wanted] = term.split(/(!=|==?)/);
    const keys = path.split('.');
    return (object: unknown) => {
      const value = keys.reduce((at, key) => (at as Fields | undefined)?.[key], object) ?? '';
      return (value === wanted) !== (operator === '!=');
    };
  });
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) &&
    matchesSelector(labels, object.metadata.labels) &&
    terms.every((holds) => holds(object));
}
