import type { KubeObject, ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';
import type { ListMeta } from '../codec/codec.js';
import { acceptFor, asObject, codecFor } from '../codec/negotiation.js';
import { streamBody } from './body.js';
import { discover, type Discovery } from './discovery.js';
import { isAbsent } from './errors.js';
import { namedSelector, pathOf, type Query } from './paths.js';
import type { RequestPolicy, Rest } from './rest.js';

const PAGE_SIZE = 500;

export interface ListOptions {
  /** Default: every namespace. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Stop after one page of at most this many. Default: read every page. */
  readonly limit?: number;
  /** Fail if a page takes longer, without asking again. Default: 60 s, and three tries. */
  readonly timeoutMs?: number;
}

export interface ListEnd {
  readonly resourceVersion: string;
  /** Whether `limit` left some out. */
  readonly more: boolean;
  /** How many it left out, when the server says. */
  readonly remaining?: number;
}

/** A resource or subresource, as RBAC names it: `{ group: 'apps', plural: 'deployments/status' }`. */
export interface Target {
  readonly group: string;
  readonly plural: string;
  /** The one object that a request is about. */
  readonly name?: string;
}

export interface ClientPolicy extends RequestPolicy {
  /** Throws if the caller may not do this. */
  readonly authorize?: (verb: string, target: Target) => void;
  /** Who `managedFields` say made our writes. Default: `kube-controller-manager`. */
  readonly fieldManager?: string;
}

/** Live reads. Each goes to the apiserver, and none is answered from a stale copy. */
export class Reader {
  /** @internal */
  constructor(
    /** @internal */
    protected readonly rest: Rest,
    /** @internal */
    protected readonly policy: ClientPolicy = {},
  ) {}

  /** The object, or `undefined` if the server says that it does not exist. Any doubt throws. */
  async get<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    this.policy.authorize?.('get', { group: view.group, plural: view.plural, name: at.name });
    const path = pathOf(view, { namespace: at.namespace, name: at.name });
    try {
      return await this.rest.object(view, { ...this.policy, path });
    } catch (error) {
      if (isAbsent(error, at.name)) return undefined;
      throw error;
    }
  }

  /** Like `get`, for a role that may list but not get. */
  async find<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    const fieldSelector = namedSelector(at.name);
    const { items } = await this.list(view, { namespace: at.namespace, fieldSelector });
    return items.find(({ metadata }) => metadata.name === at.name);
  }

  async list<T extends KubeObject>(
    view: View<T>,
    options: ListOptions = {},
  ): Promise<ListEnd & { items: T[] }> {
    const items: T[] = [];
    return { ...(await this.scan(view, options, (item) => items.push(item))), items };
  }

  /** Like `list`, handing over each object as it arrives instead of keeping them. */
  async scan<T extends KubeObject>(
    view: View<T>,
    { namespace, labelSelector, fieldSelector, limit, timeoutMs }: ListOptions,
    receive: (item: T) => void,
  ): Promise<ListEnd> {
    this.policy.authorize?.('list', view);
    const common = {
      ...this.policy,
      ...(timeoutMs !== undefined && { timeoutMs, isDeadlineFinal: true }),
      path: pathOf(view, { namespace }),
      accept: acceptFor(view, 'list', this.rest.contentType),
    };
    const ask = (token: string | undefined, turn?: Promise<unknown>): Promise<ListMeta> => {
      const query = { labelSelector, fieldSelector, limit: limit ?? PAGE_SIZE, continue: token };
      let next: Promise<ListMeta> | undefined;
      // The server can prepare the next page while we decode this one.
      const askNext = (meta: ListMeta): void => {
        if (meta.continue && limit === undefined) next ??= ask(meta.continue, read);
        next?.catch(() => undefined);
      };
      const read: Promise<ListMeta> = this.rest.stream(
        { ...common, query },
        async ({ body, headers }) => {
          await turn;
          const codec = codecFor(view, headers['content-type']);
          return streamBody(body, codec.list(askNext), (item) => {
            receive(asObject(view, item, codec));
          });
        },
      );
      return read.then((meta) => {
        askNext(meta);
        return next ?? meta;
      });
    };
    const page = await ask(undefined);
    const { resourceVersion = '', remainingItemCount: remaining } = page;
    return { resourceVersion, more: Boolean(page.continue), remaining };
  }

  /** Reads a subresource, such as `scale`. It throws if there is none. */
  getSubresource(view: View, at: ObjectName, subresource: string): Promise<unknown> {
    this.policy.authorize?.('get', {
      group: view.group,
      plural: `${view.plural}/${subresource}`,
      name: at.name,
    });
    const path = pathOf(view, { namespace: at.namespace, name: at.name, subresource });
    return this.rest.json({ ...this.policy, path });
  }

  /** Reads JSON from any path, for APIs that are not made of objects. Escape the path yourself. */
  getPath(path: string, options: { query?: Query; timeoutMs?: number } = {}): Promise<unknown> {
    return this.rest.json({ ...this.policy, ...options, path });
  }

  discover(): Promise<Discovery> {
    return discover(this.rest, this.policy);
  }
}
