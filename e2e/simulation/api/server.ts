import { Namespaces, type DeleteOptions, type Resource } from '@kcm/core';
import { applied, jsonPatched, merged, type Operation } from './patches.js';
import { bind, evict, type Binding } from './pod-subresources.js';
import { NotModelled, Refusal } from './refusal.js';
import { checkPreconditions, Registry } from './registry.js';
import { selectionOf, type ApiRequest } from './request.js';
import { Store, type ApiObject } from './store.js';

const NAMESPACES = ['default', 'kube-system', 'kube-node-lease'];
const VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];
const SUCCESS = { apiVersion: 'v1', kind: 'Status', status: 'Success' };

export interface Answer {
  readonly code: number;
  /** JSON. */
  readonly text: string;
}

/** An apiserver in memory, which answers each request at once. `contract.test.ts` holds it to the real one. */
export class ApiServer {
  readonly store = new Store();
  readonly #registry = new Registry(this.store);
  /** By uid. */
  readonly #lastApplied = new Map<string, unknown>();
  readonly #texts = new WeakMap<object, string>();

  /** @param discovered The kinds that discovery shows. The collector and quota watch each. */
  constructor(private readonly discovered: readonly Resource[]) {
    for (const name of NAMESPACES) {
      const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
      this.#registry.create(Namespaces, undefined, namespace as ApiObject);
    }
  }

  answer(request: ApiRequest): Answer {
    try {
      return { code: 200, text: this.#textOf(this.#route(request)) };
    } catch (error) {
      if (error instanceof Refusal) return { code: error.code, text: JSON.stringify(error) };
      throw error;
    }
  }

  /** Sends a watch's lines until the result is called. It calls `end` if the version is too old. */
  watch(request: ApiRequest, send: (line: string) => void, end: () => void): () => void {
    const from = Number(request.query.get('resourceVersion'));
    if (!from) throw new NotModelled('a watch without a version');
    const emit = (type: string, object: object) =>
      send(`{"type":"${type}","object":${this.#textOf(object)}}\n`);
    if (from < this.store.compactedAt) {
      emit('ERROR', new Refusal(410, 'Expired', `too old resource version: ${from}`));
      end();
      return () => undefined;
    }
    const selects = selectionOf(request);
    return this.store.follow(from, ({ resource, before, after, object: { metadata } }) => {
      if (resource !== request.resource) return;
      const wasSelected = before && selects(before);
      if (after && selects(after)) emit(wasSelected ? 'MODIFIED' : 'ADDED', after);
      else if (wasSelected) {
        const { resourceVersion } = metadata;
        emit('DELETED', { ...before, metadata: { ...before.metadata, resourceVersion } });
      }
    });
  }

  #route(request: ApiRequest): object {
    const { method, path, resource, namespace, name, subresource, query } = request;
    const registry = this.#registry;
    const body: unknown = JSON.parse(request.body ?? '{}');
    if (path === '/api' || path === '/apis') return this.#discovery(path === '/api');
    if (!resource || query.has('dryRun') || query.has('continue')) {
      throw new NotModelled(`${method} ${path}?${query}`);
    }
    if (!name) {
      if (method === 'POST') return registry.create(resource, namespace, body as ApiObject);
      const selected = this.store.list(resource, namespace).filter(selectionOf(request));
      if (method === 'GET') return this.#page(resource, selected, Number(query.get('limit')));
      for (const object of selected) registry.delete(resource, object, body as DeleteOptions);
      return SUCCESS;
    }
    const patchType = String(request.headers['content-type']);
    if (patchType.includes('apply')) return this.#apply(request, resource, body as ApiObject);
    const old = registry.get(resource, namespace, name);
    const action = subresource === 'status' || !subresource ? method : `${method} ${subresource}`;
    switch (action) {
      case 'GET':
        return old;
      case 'PUT':
      case 'PUT finalize':
        checkPreconditions(old, { uid: (body as ApiObject).metadata.uid });
        return registry.update(resource, old, body as ApiObject, subresource);
      case 'PATCH': {
        const patched = patchType.includes('json-patch')
          ? jsonPatched(old, body as Operation[])
          : merged(old, body, patchType.includes('strategic'));
        return registry.update(resource, old, patched as ApiObject, subresource);
      }
      case 'DELETE':
        return registry.delete(resource, old, body as DeleteOptions);
      case 'GET scale':
        return { metadata: old.metadata, spec: { replicas: old.spec?.replicas } };
      case 'POST binding':
        bind(registry, old, body as Binding);
        return SUCCESS;
      case 'POST eviction':
        evict(registry, old, (body as { deleteOptions?: DeleteOptions }).deleteOptions);
        return SUCCESS;
      default:
        throw new NotModelled(`${method} ${path}`);
    }
  }

  #apply({ namespace, name, subresource }: ApiRequest, resource: Resource, sent: ApiObject) {
    const old = this.store.get(resource, namespace, name!);
    const next = old && applied(old, this.#lastApplied.get(old.metadata.uid), sent);
    const stored = old
      ? this.#registry.update(resource, old, next as ApiObject, subresource)
      : this.#registry.create(resource, namespace, sent);
    this.#lastApplied.set(stored.metadata.uid, sent);
    return stored;
  }

  #page({ apiVersion, kind }: Resource, all: ApiObject[], limit: number): object {
    const items = limit ? all.slice(0, limit) : all;
    const more = items.length < all.length && { continue: 'more' };
    const metadata = { resourceVersion: `${this.store.version}`, ...more };
    return { kind: `${kind}List`, apiVersion, metadata, items };
  }

  #discovery(isCore: boolean): object {
    const shown = this.discovered.filter(({ group }) => (group === '') === isCore);
    const items = [...new Set(shown.map(({ group }) => group))].map((name) => {
      const members = shown.filter(({ group }) => group === name);
      const resources = members.map(({ plural, kind, namespaced }) => ({
        resource: plural,
        responseKind: { kind },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        verbs: VERBS,
      }));
      return { metadata: { name }, versions: [{ version: members[0]!.version, resources }] };
    });
    return { kind: 'APIGroupDiscoveryList', items };
  }

  /** A stored object is sent to its writer and to every watcher, but encoded once. */
  #textOf(value: object): string {
    const text = this.#texts.get(value) ?? JSON.stringify(value);
    this.#texts.set(value, text);
    return text;
  }
}
