import { randomUUID } from 'node:crypto';
import type { Draft, KubeObject, ObjectName, WholeObject } from '../api/model.js';
import { generatedName } from '../api/names.js';
import { defineResource, type Resource, type View } from '../api/resource.js';
import { isRecord } from '../api/values.js';
import type { Informer } from '../cache/informer.js';
import { Settling } from '../cache/settling.js';
import { Client, type DeleteOptions } from '../client/client.js';
import { ApiError, isAbsent, isOutcomeUnknown, refusedFor } from '../client/errors.js';
import { Reader, type ClientPolicy } from '../client/reader.js';
import type { Rest } from '../client/rest.js';
import { timestamp } from '../time/timestamp.js';
import type { Creator } from './creator.js';
import type { Journal } from './journal.js';
import { subresource } from './permissions.js';
import { describeWrite, type PlannedWrite } from './planned-write.js';

/** What the reconciles of one controller share. */
export interface ApiContext {
  readonly controller: string;
  readonly rest: Rest;
  /** Reads as the informers do, to learn what came of a write. */
  readonly lookout: Reader;
  readonly creator: Creator;
  readonly informerFor: (view: View) => Informer | undefined;
  readonly dryRun?: (write: PlannedWrite) => void;
}

export interface Precondition {
  /** Refuse with a conflict if the object has changed at all since this version of it. */
  readonly ifUnchanged?: boolean;
}

type Plan = Omit<PlannedWrite, 'controller' | 'before'>;

/**
 * The API as one reconcile uses it. A write is checked against the controller's permissions, sent
 * only while we lead, and waited for: the key is not reconciled again until the controller's own
 * cache of that kind shows it. After a conflict, just throw: the key runs again on the new version.
 */
export class Api extends Reader {
  readonly #context: ApiContext;
  readonly #client: Client;
  readonly #journal: Journal;

  /** @internal */
  constructor(context: ApiContext, policy: ClientPolicy, journal: Journal) {
    super(context.rest, policy);
    this.#context = context;
    this.#client = new Client(context.rest, policy);
    this.#journal = journal;
  }

  /** With `generateName`, no timeout or lost answer can lead to a second object. */
  create<T extends WholeObject>(resource: Resource<T>, draft: NoInfer<Draft<T>>): Promise<T> {
    const { namespace, name, generateName } = draft.metadata;
    const named = (chosen: string): Draft<T> => ({
      ...draft,
      metadata: { ...draft.metadata, name: chosen },
    });
    const send = (chosen: string): Promise<T> =>
      this.#storing(resource, { namespace, name: chosen }, () =>
        this.#client.create(resource, named(chosen)),
      );
    const plan = {
      verb: 'create',
      resource,
      namespace,
      name: name ?? generateName,
      body: draft,
    } as const;
    const pretend = (): T => {
      const assigned = {
        uid: randomUUID(),
        resourceVersion: '0',
        generation: 1,
        creationTimestamp: timestamp(Date.now()),
      };
      const metadata = {
        ...draft.metadata,
        ...assigned,
        name: name ?? generatedName(generateName ?? ''),
      };
      return {
        apiVersion: resource.apiVersion,
        kind: resource.kind,
        ...draft,
        metadata,
      } as unknown as T;
    };
    return this.#write(plan, pretend, () => {
      if (name) {
        return send(name).catch((error: unknown) => {
          if (refusedFor(error, 'AlreadyExists'))
            this.#awaitExisting(resource, { namespace, name }, error);
          throw error;
        });
      }
      if (!generateName) throw new TypeError(`a new ${resource.kind} needs a name or generateName`);
      return this.#context.creator.create(resource, draft, {
        send,
        look: (at) => this.#lookAndAwait(resource, at),
        onFoundLate: () => (this.#journal.mustRepeat = true),
      });
    });
  }

  /** Replaces an object, or its `status` or other subresource of the same type, if it is unchanged. */
  update<T extends WholeObject>(
    resource: Resource<T>,
    object: NoInfer<T>,
    subresource?: string,
  ): Promise<T> {
    const plan = {
      verb: 'update',
      resource,
      subresource,
      ...nameOf(object),
      body: object,
    } as const;
    return this.#write(
      plan,
      () => object,
      () =>
        this.#storing(
          resource,
          object.metadata,
          () => this.#client.update(resource, object, subresource),
          object,
        ),
    );
  }

  /** Replaces a subresource that has a type of its own, such as `scale`. */
  putSubresource<B extends KubeObject>(resource: View, subresource: string, body: B): Promise<B> {
    const put = async (): Promise<B> =>
      (await this.#client.putSubresource(resource, body.metadata, subresource, body)) as B;
    const plan = { verb: 'update', resource, subresource, ...nameOf(body), body } as const;
    return this.#write(
      plan,
      () => body,
      () => this.#storing(resource, body.metadata, put, body),
    );
  }

  /** Posts to a subresource that changes the object, such as `binding` or `eviction`. */
  postSubresource(
    resource: View,
    object: KubeObject,
    subresource: string,
    body: object,
  ): Promise<void> {
    const plan = { verb: 'create', resource, subresource, ...nameOf(object), body } as const;
    const post = (): Promise<unknown> =>
      this.#client.postSubresource(resource, object.metadata, subresource, body);
    return this.#write(
      plan,
      () => undefined,
      async () => {
        await this.#tracking(
          resource,
          object.metadata,
          post,
          (settling) => settling.outdated(object),
          object,
        );
      },
    );
  }

  /** A merge patch, or a strategic one. It never applies to another object of the same name. */
  patch<T extends KubeObject>(
    resource: View<T>,
    object: NoInfer<T>,
    changes: Readonly<Record<string, unknown>>,
    options: Precondition & {
      readonly type?: 'merge' | 'strategic';
      readonly subresource?: string;
    } = {},
  ): Promise<T> {
    const { uid, resourceVersion } = object.metadata;
    const metadata = {
      ...(isRecord(changes.metadata) && changes.metadata),
      uid,
      ...(options.ifUnchanged && { resourceVersion }),
    };
    const send = (): Promise<T> =>
      this.#client.patch(resource, object.metadata, { ...changes, metadata }, options);
    const plan = {
      verb: 'patch',
      resource,
      subresource: options.subresource,
      ...nameOf(object),
      body: changes,
      patchType: options.type,
    } as const;
    return this.#write(
      plan,
      () => object,
      () => this.#storing(resource, object.metadata, send, object),
    );
  }

  /** Deletes this very object, never another of its name. Resolves to false if it was already gone. */
  delete(
    resource: View,
    object: KubeObject,
    { ifUnchanged, ...options }: Precondition & Omit<DeleteOptions, 'preconditions'> = {},
  ): Promise<boolean> {
    const { name, uid, resourceVersion } = object.metadata;
    const preconditions = ifUnchanged ? { uid, resourceVersion } : { uid };
    const send = (): Promise<boolean> =>
      this.#client
        .delete(resource, object.metadata, { ...options, preconditions })
        .catch((error: unknown) => {
          if (!ifUnchanged && isConflictOn(error, name) && error.message.includes('UID'))
            return false;
          throw error;
        });
    return this.#write(
      { verb: 'delete', resource, ...nameOf(object), body: options },
      () => true,
      () =>
        this.#tracking(
          resource,
          object.metadata,
          send,
          (settling) => settling.deleted(object),
          object,
        ),
    );
  }

  /** It has no precondition and is not waited for, so read live before and after. */
  deleteCollection(
    resource: View,
    namespace: string,
    options: Omit<DeleteOptions, 'preconditions'> = {},
  ): Promise<void> {
    return this.#write(
      { verb: 'deletecollection', resource, namespace, body: options },
      () => undefined,
      () => this.#client.deleteCollection(resource, namespace, options),
    );
  }

  #write<R>(plan: Plan, pretend: () => R, send: () => Promise<R>): Promise<R> {
    const { controller, dryRun, informerFor } = this.#context;
    const { verb, resource, namespace, name } = plan;
    return this.#journal.run(describeWrite(plan), async () => {
      this.policy.authorize?.(
        verb,
        plan.subresource ? subresource(resource, plan.subresource) : resource,
      );
      if (!dryRun) return send();
      const before =
        name === undefined ? undefined : informerFor(resource)?.store.get({ namespace, name });
      dryRun({ controller, ...plan, before });
      return pretend();
    });
  }

  #storing<T extends KubeObject>(
    view: View,
    at: ObjectName,
    send: () => Promise<T>,
    known?: KubeObject,
  ): Promise<T> {
    return this.#tracking(view, at, send, (settling, stored) => settling.stored(stored), known);
  }

  /** @param known The version of the object that the write was decided on. */
  async #tracking<R>(
    view: View,
    at: ObjectName,
    send: () => Promise<R>,
    settle: (settling: Settling, result: R) => Promise<void>,
    known?: KubeObject,
  ): Promise<R> {
    const settling = this.#settling(view, at);
    try {
      const result = await send();
      this.#journal.parkUntil(settling && settle(settling, result));
      return result;
    } catch (error) {
      if (isOutcomeUnknown(error)) {
        const look = (): Promise<KubeObject | undefined> =>
          this.#context.lookout.find(defineResource(view).select(), at);
        this.#journal.parkUntil(settling?.unknown(look));
      } else if (known && (isConflictOn(error, at.name) || isAbsent(error, at.name))) {
        this.#journal.markStale(error);
        this.#journal.parkUntil(settling?.outdated(known));
      }
      throw error;
    }
  }

  /** A name that is taken is a conflict like any other: the cache is behind, so wait for it. */
  #awaitExisting(view: View, at: ObjectName, refusal: unknown): void {
    const informer = this.#context.informerFor(view);
    if (!informer || informer.store.get(at)) return;
    this.#journal.markStale(refusal);
    this.#journal.parkUntil(informer.until(at, (cached) => cached !== undefined));
  }

  async #lookAndAwait<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    const look = this.#context.lookout.find(view, at);
    this.#journal.parkUntil(this.#settling(view, at)?.unknown(() => look));
    return look;
  }

  #settling(view: View, at: ObjectName): Settling | undefined {
    const informer = this.#context.informerFor(view);
    return informer && new Settling(informer, at);
  }
}

function nameOf({ metadata: { namespace, name } }: KubeObject): ObjectName {
  return { namespace, name };
}

/** Quota admission also answers 409, naming the quota. */
function isConflictOn(error: unknown, name: string): error is ApiError {
  return error instanceof ApiError && error.reason === 'Conflict' && error.details.name === name;
}
