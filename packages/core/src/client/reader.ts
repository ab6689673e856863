import { keyOf } from '../api/keys.js';
import type { KubeObject, ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';
import { discover, type Discovery } from './discovery.js';
import { hasReason, isAbsent, isExpired } from './errors.js';
import { readPages, type ListEnd, type ListOptions } from './pages.js';
import { namedSelector, pathOf, type Query } from './paths.js';
import type { RequestPolicy, Rest } from './rest.js';
import { watch, type WatchEvent, type WatchOptions } from './watch.js';

export type { ListEnd, ListOptions };

/** A resource or subresource, as RBAC names it: `{ group: 'apps', plural: 'deployments/status' }`. */
export interface Target {
  readonly group: string;
  readonly plural: string;
  /** False for a kind that has no namespaces. */
  readonly namespaced?: boolean;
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
      if (!this.rest.mayLackGet || !hasReason(error, 'Forbidden')) throw error;
      return new Reader(this.rest, { ...this.policy, authorize: undefined }).find(view, at);
    }
  }

  /** Like `get`, for a role that may list but not get. */
  async find<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    const fieldSelector = namedSelector(at.name);
    const { items } = await this.list(view, { namespace: at.namespace, fieldSelector });
    return items.find(({ metadata }) => metadata.name === at.name);
  }

  /** One consistent list, read in pages. */
  async list<T extends KubeObject>(
    view: View<T>,
    options: ListOptions = {},
  ): Promise<ListEnd & { items: T[] }> {
    const items: T[] = [];
    const keep = (item: T): void => void items.push(item);
    const end = await this.#read(view, options, keep, () => {
      items.length = 0;
      return keep;
    });
    return { ...end, items };
  }

  /** Like `list`, handing over each object as it arrives instead of keeping them. */
  scan<T extends KubeObject>(
    view: View<T>,
    options: ListOptions,
    receive: (item: T) => void,
  ): Promise<ListEnd> {
    const received = new Set<string>();
    const identity = ({ metadata }: T): string => metadata.uid || keyOf(metadata);
    const first = (item: T): void => {
      received.add(identity(item));
      receive(item);
    };
    return this.#read(view, options, first, () => (item) => {
      if (!received.has(identity(item))) receive(item);
    });
  }

  /** One watch request, which resolves when the server ends it. A cache keeps one going, but needs `list`. */
  async watch<T extends KubeObject>(
    view: View<T>,
    options: WatchOptions,
    receive: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    this.policy.authorize?.('watch', view);
    await watch(this.rest, view, options, receive);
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

  /** The resources that the server serves. */
  discover(): Promise<Discovery> {
    return discover(this.rest, this.policy);
  }

  /** @internal What a list shows of an object that the server sent, if anything. */
  protected asListed<T extends KubeObject>(_view: View<T>, item: T): T | undefined {
    return item;
  }

  /** @param startOver Called if the list outlasts its continue token. Returns the new receiver. */
  async #read<T extends KubeObject>(
    view: View<T>,
    options: ListOptions,
    receive: (item: T) => void,
    startOver: () => (item: T) => void,
  ): Promise<ListEnd> {
    const { rest, policy } = this;
    policy.authorize?.('list', view);
    const read = (isUnpaged: boolean, receiver: (item: T) => void): Promise<ListEnd> =>
      readPages(rest, view, { ...options, policy, isUnpaged }, (item) => {
        const listed = this.asListed(view, item);
        if (listed) receiver(listed);
      });
    try {
      return await read(false, receive);
    } catch (error) {
      if (!isExpired(error) || options.limit !== undefined) throw error;
      return read(true, startOver());
    }
  }
}
