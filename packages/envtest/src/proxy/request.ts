import type { IncomingHttpHeaders } from 'node:http';
import { unescape } from 'node:querystring';
import { isRecord } from '@kcm/core';
import type { Fault } from './faults.js';

/** A request that reached the proxy. */
export interface ProxiedRequest {
  /** As RBAC names it: get, list, watch, create, update, patch, delete or deletecollection. */
  readonly verb: string;
  /** The plural, such as `pods`. Absent for discovery and other paths. */
  readonly resource?: string;
  readonly subresource?: string;
  readonly namespace?: string;
  /** For a create, the name in the body. */
  readonly name?: string;
  /** The service account whose token it carries, such as `replicaset-controller`. */
  readonly account?: string;
  readonly path: string;
  readonly query: URLSearchParams;
  /** Without `authorization`. */
  readonly headers: IncomingHttpHeaders;
  /** Parsed, if it is JSON. */
  readonly body?: unknown;
  /** Which connection it came on, counting from 1. */
  readonly connection: number;
  /** When it arrived, on the clock of `performance.now()`. */
  readonly atMs: number;
  /** The status sent to the client, once there is one. */
  code?: number;
  /** Whether the client is still waiting or watching. */
  open: boolean;
  /** The faults that struck it. */
  readonly faults: Fault['type'][];
}

const FIELDS = ['verb', 'resource', 'subresource', 'namespace', 'name', 'account', 'path'] as const;

/**
 * Which requests: a function, or fields that must all match, each a value or a list of values.
 * `{}` is every request. `{ resource: 'pods' }` includes subresources; `subresource: ''` does not.
 * A controller's watches cover every namespace, so they have no `namespace`.
 */
export type Match =
  | ((request: ProxiedRequest) => boolean)
  | { readonly [Field in (typeof FIELDS)[number]]?: string | readonly string[] };

export function matcherOf(match: Match): (request: ProxiedRequest) => boolean {
  if (typeof match === 'function') return match;
  const unknown = Object.keys(match).find((key) => !FIELDS.some((field) => field === key));
  if (unknown) throw new TypeError(`cannot match on ${unknown}: use ${FIELDS.join(', ')}`);
  return (request) =>
    FIELDS.every((field) => {
      const wanted = match[field];
      return wanted === undefined || [wanted].flat().includes(request[field] ?? '');
    });
}

export function describeRequest(
  incoming: { method: string; url: string; headers: IncomingHttpHeaders },
  bytes: Buffer,
  connection: number,
): ProxiedRequest {
  const { pathname: path, searchParams: query } = new URL(`https://proxy${incoming.url}`);
  const { authorization, ...headers } = incoming.headers;
  const target = targetOf(path);
  const body = jsonIn(bytes);
  const metadata = isRecord(body) && isRecord(body.metadata) ? body.metadata : {};
  return {
    verb: verbOf(incoming.method, target, query),
    ...target,
    name: target.name ?? (typeof metadata.name === 'string' ? metadata.name : undefined),
    account: accountIn(authorization),
    path,
    query,
    headers,
    body,
    connection,
    atMs: performance.now(),
    open: true,
    faults: [],
  };
}

type Target = Pick<ProxiedRequest, 'resource' | 'subresource' | 'namespace' | 'name'>;

function targetOf(path: string): Target {
  const [root, ...parts] = path
    .split('/')
    .filter(Boolean)
    .map((part) => unescape(part));
  if (root !== 'api' && root !== 'apis') return {};
  const rest = parts.slice(root === 'api' ? 1 : 2);
  const isInside = rest[0] === 'namespaces' && !['status', 'finalize', undefined].includes(rest[2]);
  const [resource, name, subresource] = isInside ? rest.slice(2) : rest;
  return { resource, name, subresource, namespace: isInside ? rest[1] : undefined };
}

function verbOf(method: string, { resource, name }: Target, query: URLSearchParams): string {
  if (resource === undefined) return method.toLowerCase();
  if (method === 'POST') return 'create';
  if (method === 'PUT') return 'update';
  if (name !== undefined || method === 'PATCH') return method.toLowerCase();
  if (method === 'DELETE') return 'deletecollection';
  return ['true', '1'].includes(query.get('watch') ?? '') ? 'watch' : 'list';
}

function accountIn(authorization = ''): string | undefined {
  const claims = jsonIn(Buffer.from(authorization.split('.')[1] ?? '', 'base64url'));
  return isRecord(claims) && typeof claims.sub === 'string' ? claims.sub.split(':')[3] : undefined;
}

function jsonIn(bytes: Buffer): unknown {
  try {
    return bytes.length === 0 ? undefined : JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}
