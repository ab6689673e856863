import { Pods, ServiceAccounts } from '../api/built-in.js';
import type { Applied, Draft, KubeObject, Model, ObjectName, WholeObject } from '../api/model.js';
import { defineResource, type Resource, type View } from '../api/resource.js';
import { isRecord } from '../api/values.js';
import {
  answerOf,
  Client,
  type AnswerOptions,
  type DeleteOptions,
  type UpdateOptions,
} from '../client/client.js';
import { conflictOn, isAbsent, isConflictOn } from '../client/errors.js';
import { didNotApply, encodeOperations, type JsonPatchOperation } from '../client/json-patch.js';
import { Reader, type ClientPolicy, type Target } from '../client/reader.js';
import type { Rest } from '../client/rest.js';
import { timestamp } from '../time/timestamp.js';
import { withGenerateName, type Creator } from './creator.js';
import type { Journal } from './journal.js';
import { PlannedDeletes } from './planned-deletes.js';
import { asIfCreated, describeWrite, targetOf, type PlannedWrite } from './planned-write.js';
import { namespaceTerminating, RECHECK_NAMESPACE_MS } from './terminating-namespaces.js';
import { WriteTracker, type TrackerContext } from './write-tracker.js';

/** What the reconciles of one controller share. */
export interface ApiContext extends TrackerContext {
  readonly controller: string;
  readonly rest: Rest;
  readonly creator: Creator;
  readonly isNamespaceTerminating?: (name?: string) => boolean;
  /** The object as one of the controller's informers holds it. */
  readonly cached: (view: View, at: ObjectName) => KubeObject | undefined;
  readonly dryRun?: (write: PlannedWrite) => void;
}

export interface Precondition {
  /** Refuse with a conflict if the object has changed at all since this version of it. */
  readonly ifUnchanged?: boolean;
}

export interface CreateOptions<A extends KubeObject> extends AnswerOptions<A> {
  /**
   * What the object is for among its owner's, such as a node or an index. A generated name whose
   * create may yet take effect goes to the next create in that slot, which may then resolve to the
   * object of the earlier draft. Default: only an equal draft gets the name.
   */
  readonly slot?: string;
}

export interface Recheck<T> {
  /**
   * For an object that may keep changing. The delete is tried as with `ifUnchanged`. After a conflict
   * this judges a live read, and if it still condemns the object, the uid is enough.
   */
  readonly ifStill?: (live: T) => Promise<boolean> | boolean;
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
  readonly #tracker: WriteTracker;
  #plannedDeletes?: PlannedDeletes;

  /** @internal */
  constructor(context: ApiContext, policy: ClientPolicy, journal: Journal) {
    super(context.rest, policy);
    this.#context = context;
    this.#client = new Client(context.rest, policy);
    this.#journal = journal;
    this.#tracker = new WriteTracker(context, journal);
  }

  /** @internal In a dry run, a list shows the outcome of this reconcile's deletes, as it would after real ones. */
  protected override asListed<T extends KubeObject>(view: View<T>, item: T): T | undefined {
    return this.#plannedDeletes ? this.#plannedDeletes.outcomeOf(view, item) : item;
  }

  /** With `generateName`, no timeout or lost answer can lead to a second object. */
  create<T extends WholeObject, A extends KubeObject = T>(
    resource: Resource<T>,
    draft: NoInfer<Draft<T>>,
    { slot, ...options }: CreateOptions<A> = {},
  ): Promise<A> {
    const { namespace, name, generateName } = draft.metadata;
    if (namespace && this.#context.isNamespaceTerminating?.(namespace)) {
      this.#journal.repeatAfterMs = RECHECK_NAMESPACE_MS;
      return Promise.reject(namespaceTerminating(namespace));
    }
    const answer = name ? options.answer : withGenerateName(answerOf(resource, options));
    const post = (chosen: string) => (): Promise<A> =>
      this.#client.create(
        resource,
        { ...draft, metadata: { ...draft.metadata, name: chosen } },
        { answer },
      );
    const send = (): Promise<A> => {
      if (name) return this.#tracker.creatingNamed(resource, { namespace, name }, post(name));
      if (!generateName) throw new TypeError(`a new ${resource.kind} needs a name or generateName`);
      return this.#context.creator.create(resource, draft, slot, {
        send: (chosen) =>
          this.#tracker.creating(resource, { namespace, name: chosen }, post(chosen)),
        preview: () => this.#client.create(resource, draft, { answer, dryRun: true }),
        look: (at) => this.#tracker.look(answerOf(resource, options), at),
        onFoundLate: () => (this.#journal.mustRepeat = true),
      });
    };
    const plan: Plan = {
      verb: 'create',
      resource,
      namespace,
      name: name ?? generateName,
      body: draft,
    };
    return this.#write(plan, () => asIfCreated(resource, draft) as A, send);
  }

  /** Replaces an object, if it is unchanged. */
  update<T extends WholeObject, A extends KubeObject = T>(
    resource: Resource<T>,
    object: NoInfer<T>,
    options: UpdateOptions<A> = {},
  ): Promise<A> {
    const { subresource } = options;
    const put = (): Promise<A> => this.#client.update(resource, object, options);
    const plan: Plan = { verb: 'update', resource, subresource, ...nameOf(object), body: object };
    return this.#write(
      plan,
      () => object as KubeObject as A,
      () => this.#tracker.updating(resource, object, put),
    );
  }

  /** Replaces an object's status, if the object is unchanged. */
  async updateStatus<T extends WholeObject>(
    resource: Resource<T>,
    object: NoInfer<T>,
  ): Promise<void> {
    const answer = defineResource(resource).select();
    await this.update(resource, object, { subresource: 'status', answer });
  }

  /** Replaces a subresource that has a type of its own, such as `scale`. */
  putSubresource<B extends KubeObject>(resource: View, subresource: string, body: B): Promise<B> {
    const put = async (): Promise<B> =>
      (await this.#client.putSubresource(resource, body.metadata, subresource, body)) as B;
    const plan = { verb: 'update', resource, subresource, ...nameOf(body), body } as const;
    return this.#write(
      plan,
      () => body,
      () => this.#tracker.updating(resource, body, put),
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
      () => this.#tracker.changing(resource, object, post),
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
      () => this.#tracker.updating(resource, object, send),
    );
  }

  /**
   * A JSON patch, which depends only on the uid and on what it tests, so it succeeds on an object that
   * keeps changing elsewhere. A failed test is a conflict.
   */
  jsonPatch<T extends KubeObject>(
    resource: View<T>,
    object: NoInfer<T>,
    operations: readonly JsonPatchOperation[],
    { subresource }: { readonly subresource?: string } = {},
  ): Promise<T> {
    const { metadata } = object;
    const body = encodeOperations([
      { op: 'test', path: '/metadata/uid', value: metadata.uid },
      ...operations,
    ]);
    const send = (): Promise<T> =>
      this.#client
        .patch(resource, metadata, body, { type: 'json', subresource })
        .catch(async (cause: unknown) => {
          if (!didNotApply(cause)) throw cause;
          // A patch that is simply wrong gets the same answer, and must not pass for a stale cache.
          const live = await this.#live(defineResource(resource).select(), metadata);
          if (live?.metadata.resourceVersion !== metadata.resourceVersion) {
            throw conflictOn(resource, metadata.name);
          }
          const problem = 'a test fails or a path is missing, though the object has not changed';
          throw new Error(`cannot patch ${resource.id} ${metadata.name}: ${problem}`, { cause });
        });
    return this.#write(
      { verb: 'patch', resource, subresource, ...nameOf(object), body, patchType: 'json' },
      () => object,
      () => this.#tracker.updating(resource, object, send),
    );
  }

  /**
   * Server-side apply: sets these fields, and removes those that the controller's field manager applied
   * before and now leaves out. It creates a missing object, if the role allows, unless given a `uid`.
   * With `force: false` it fails where another manager has set a different value.
   */
  apply<T extends WholeObject>(
    resource: Resource<T>,
    fields: NoInfer<Applied<T>>,
    options: { readonly force?: boolean; readonly subresource?: string } = {},
  ): Promise<T> {
    const { apiVersion, kind } = resource;
    const { namespace, name, uid, resourceVersion = '0' } = fields.metadata;
    const { subresource } = options;
    const at = { namespace, name };
    const body = { apiVersion, kind, ...fields };
    const send = (): Promise<T> =>
      this.#client.patch(resource, at, body, { ...options, type: 'apply' });
    return this.#write(
      { verb: 'patch', resource, subresource, ...at, body, patchType: 'apply' },
      (before) =>
        asIfCreated(resource, {
          ...before,
          ...body,
          metadata: { ...before?.metadata, ...body.metadata },
        }) as T,
      () =>
        uid === undefined
          ? this.#tracker.creating(resource, at, send)
          : this.#tracker.updating(resource, { metadata: { ...at, uid, resourceVersion } }, send),
    );
  }

  /** Asks a question such as a SubjectAccessReview. It needs `create`, but is a read, which a dry run sends too. */
  async review<T extends WholeObject & { readonly status?: object }>(
    resource: Resource<T>,
    question: NoInfer<Omit<T, keyof WholeObject | 'status'>>,
  ): Promise<NonNullable<T['status']>> {
    this.policy.authorize?.('create', resource);
    return this.#client.review(resource, question);
  }

  /** Makes a token for this very ServiceAccount. A dry run makes none, and answers with an empty one. */
  requestToken(
    account: KubeObject,
    spec: Partial<Model<'V1TokenRequestSpec'>> = {},
  ): Promise<Model<'V1TokenRequestStatus'>> {
    const { metadata } = account;
    const body = { metadata: { uid: metadata.uid }, spec };
    return this.#write(
      { verb: 'create', resource: ServiceAccounts, subresource: 'token', ...nameOf(account), body },
      () => ({ token: '', expirationTimestamp: timestamp(0) }),
      async () => {
        const answer = await this.#client.postSubresource(ServiceAccounts, metadata, 'token', body);
        return (answer as { status: Model<'V1TokenRequestStatus'> }).status;
      },
    );
  }

  /** Evicts this very pod. Resolves to false if it was already gone, and throws a 429 if a disruption budget forbids it. */
  evict(
    pod: KubeObject,
    options: Pick<DeleteOptions, 'gracePeriodSeconds'> = {},
  ): Promise<boolean> {
    const { name, uid } = pod.metadata;
    const deleteOptions = { ...options, preconditions: { uid } };
    const body = {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: nameOf(pod),
      deleteOptions,
    };
    // A budget's 429 may last for hours, and waiting it out would hold the worker.
    const client = new Client(this.rest, { ...this.policy, retry: false });
    const send = (): Promise<boolean> =>
      client.postSubresource(Pods, pod.metadata, 'eviction', body).then(
        () => true,
        (error: unknown) => {
          if (isAbsent(error, name) || isReplaced(error, name)) return false;
          throw error;
        },
      );
    return this.#write(
      { verb: 'create', resource: Pods, subresource: 'eviction', ...nameOf(pod), body: options },
      () => true,
      () => this.#tracker.deleting(Pods, pod, send),
    );
  }

  /** Deletes this very object, never another of its name. Resolves to false if it was already gone. */
  delete<T extends KubeObject>(
    resource: View<T>,
    object: KubeObject,
    {
      ifUnchanged,
      ifStill,
      ...options
    }: Precondition & Recheck<T> & Omit<DeleteOptions, 'preconditions'> = {},
  ): Promise<boolean> {
    const { metadata } = object;
    const { name, uid, resourceVersion } = metadata;
    const byUid = (): Promise<boolean> =>
      this.#client
        .delete(resource, metadata, { ...options, preconditions: { uid } })
        .catch((error: unknown) => {
          if (isReplaced(error, name)) return false;
          throw error;
        });
    const byVersion = (): Promise<boolean> =>
      this.#client
        .delete(resource, metadata, { ...options, preconditions: { uid, resourceVersion } })
        .catch(async (error: unknown) => {
          if (!ifStill || !isConflictOn(error, name)) throw error;
          const live = await this.#live(resource, metadata);
          if (live?.metadata.uid !== uid) return false;
          if (await ifStill(live)) return byUid();
          throw error;
        });
    const send = ifUnchanged || ifStill ? byVersion : byUid;
    return this.#write(
      { verb: 'delete', resource, ...nameOf(object), body: options },
      () => {
        (this.#plannedDeletes ??= new PlannedDeletes()).addObject(resource, object);
        return true;
      },
      () => this.#tracker.deleting(resource, object, send),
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
      () => {
        (this.#plannedDeletes ??= new PlannedDeletes()).addCollection(resource, namespace);
      },
      () => this.#client.deleteCollection(resource, namespace, options),
    );
  }

  /**
   * A live read of a kind that the controller watches, made as its caches read, for a role without
   * `get`. The key does not run again until the cache has caught up with the answer.
   */
  lookUp<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    if (this.#context.informersFor(view, at).length === 0) this.policy.authorize?.('list', view);
    return this.#tracker.look(view, at);
  }

  /** Whether the controller has declared this permission. */
  may(verb: string, target: Target): boolean {
    try {
      this.policy.authorize?.(verb, target);
      return true;
    } catch {
      return false;
    }
  }

  /** Lets the reconcile go on, and has it fail with this error when it ends, as if it had then thrown it. */
  failLater(error: unknown): void {
    this.#journal.deferredErrors.push(error);
  }

  /** @internal The conflict to throw when a live read has shown that `object` is out of date. */
  outdated(resource: View, object: KubeObject): Error {
    const conflict = conflictOn(resource, object.metadata.name);
    this.#journal.markStale(conflict);
    return conflict;
  }

  /** A live read, which is made as the informers read if the controller may not `get`. */
  #live<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    const mayGet = this.may('get', { ...view, name: at.name });
    return mayGet ? this.get(view, at) : this.#tracker.look(view, at);
  }

  #write<R>(plan: Plan, pretend: (before?: KubeObject) => R, send: () => Promise<R>): Promise<R> {
    const { controller, dryRun, cached } = this.#context;
    const { verb, resource, namespace, name } = plan;
    return this.#journal.run(describeWrite(plan), async () => {
      this.policy.authorize?.(verb, targetOf(plan));
      if (!dryRun) return send();
      const before = name === undefined ? undefined : cached(resource, { namespace, name });
      dryRun({ controller, ...plan, before });
      return pretend(before);
    });
  }
}

function nameOf({ metadata: { namespace, name } }: KubeObject): ObjectName {
  return { namespace, name };
}

function isReplaced(error: unknown, name: string): boolean {
  return isConflictOn(error, name) && error.message.includes('UID');
}
