import { Secrets, ServiceAccounts } from '../api/built-in.js';
import type { Applied, Draft, KubeObject, Model, ObjectName, WholeObject } from '../api/model.js';
import type { Patch, WithFields } from '../api/patch.js';
import { defineResource, type Drafted, type Resource, type View } from '../api/resource.js';
import { Client, type DeleteOptions, type UpdateOptions } from '../client/client.js';
import { conflictOn } from '../client/errors.js';
import type { JsonPatchOperation } from '../client/json-patch.js';
import { Reader, type ClientPolicy, type Target } from '../client/reader.js';
import type { Rest } from '../client/rest.js';
import { timestamp } from '../time/timestamp.js';
import type { Applications } from './applications.js';
import type { Creator } from './creator.js';
import type { Journal } from './journal.js';
import { PlannedDeletes } from './planned-deletes.js';
import { describeWrite, targetOf, type PlannedWrite } from './planned-write.js';
import { withoutSecretValues } from './secret-refusals.js';
import { namespaceTerminating, RECHECK_NAMESPACE_MS } from './terminating-namespaces.js';
import { WriteTracker, type TrackerContext } from './write-tracker.js';
import { application, type ApplyOptions } from './writes/apply.js';
import { creation, type CreateOptions } from './writes/create.js';
import { deletion, eviction, type Recheck } from './writes/delete.js';
import { jsonPatching, patching } from './writes/patch.js';
import { nameOf, type Precondition, type Sender, type Write } from './writes/write.js';

type Changes = Readonly<Record<string, unknown>>;

/** What the reconciles of one controller share. */
export interface ApiContext extends TrackerContext {
  readonly controller: string;
  readonly rest: Rest;
  readonly creator: Creator;
  readonly applications: Applications;
  readonly isNamespaceTerminating?: (name?: string) => boolean;
  /** The object as one of the controller's informers holds it. */
  readonly cached: (view: View, at: ObjectName) => KubeObject | undefined;
  /** Throws if the write may rest on an object that cannot be decoded. */
  readonly refuseIfOnUnknown: (plan: Write<unknown>['plan']) => void;
  readonly dryRun?: (write: PlannedWrite) => void;
}

/**
 * The API as one reconcile uses it. A write is checked against the controller's permissions, sent
 * only while we lead, and waited for: the key is not reconciled again until the controller's own
 * cache of that kind shows it. After a conflict, just throw: the key runs again on the new version.
 */
export class Api extends Reader {
  readonly #context: ApiContext;
  readonly #sender: Sender;
  #plannedDeletes?: PlannedDeletes;

  /** @internal */
  constructor(context: ApiContext, policy: ClientPolicy, journal: Journal) {
    super(context.rest, policy);
    this.#context = context;
    this.#sender = {
      client: new Client(context.rest, policy),
      tracker: new WriteTracker(context, journal),
      creator: context.creator,
      applications: context.applications,
      journal,
      readLive: (view, at) =>
        this.may('get', { ...view, name: at.name })
          ? this.get(view, at)
          : this.#sender.tracker.look(view, at),
    };
  }

  /** @internal In a dry run, a list shows the outcome of this reconcile's deletes, as it would after real ones. */
  protected override asListed<T extends KubeObject>(view: View<T>, item: T): T | undefined {
    return this.#plannedDeletes ? this.#plannedDeletes.outcomeOf(view, item) : item;
  }

  /** With `generateName`, no timeout or lost answer can lead to a second object. */
  create<T extends WholeObject, A extends KubeObject = T, D extends Draft<WholeObject> = never>(
    resource: Resource<T> & Drafted<D>,
    draft: NoInfer<Draft<T> | D>,
    options: CreateOptions<A> = {},
  ): Promise<A> {
    const { namespace } = draft.metadata;
    if (namespace && this.#context.isNamespaceTerminating?.(namespace)) {
      this.#sender.journal.repeatAfterMs = RECHECK_NAMESPACE_MS;
      return Promise.reject(namespaceTerminating(namespace));
    }
    return this.#write(creation<T, A>(this.#sender, resource, draft as Draft<T>, options));
  }

  /** Replaces an object, if it is unchanged. */
  update<T extends WholeObject, A extends KubeObject = T>(
    resource: Resource<T>,
    object: NoInfer<T>,
    options: UpdateOptions<A> = {},
  ): Promise<A> {
    const { client, tracker } = this.#sender;
    const { subresource } = options;
    return this.#write({
      plan: { verb: 'update', resource, subresource, ...nameOf(object), body: object },
      pretend: () => object as KubeObject as A,
      send: () =>
        tracker.updating(resource, object, () => client.update(resource, object, options)),
    });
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
    const { client, tracker } = this.#sender;
    const put = async (): Promise<B> =>
      (await client.putSubresource(resource, body.metadata, subresource, body)) as B;
    return this.#write({
      plan: { verb: 'update', resource, subresource, ...nameOf(body), body },
      pretend: () => body,
      send: () => tracker.updating(resource, body, put),
    });
  }

  /** Posts to a subresource that changes the object, such as `binding` or `eviction`. */
  postSubresource(
    resource: View,
    object: KubeObject,
    subresource: string,
    body: object,
  ): Promise<void> {
    const { client, tracker } = this.#sender;
    const post = (): Promise<unknown> =>
      client.postSubresource(resource, object.metadata, subresource, body);
    return this.#write({
      plan: { verb: 'create', resource, subresource, ...nameOf(object), body },
      pretend: () => undefined,
      send: () => tracker.changing(resource, object, post),
    });
  }

  /**
   * A merge patch, or a strategic one. It never applies to another object of the same name. `null`
   * removes a field, and one that the kind does not have is a compile error.
   */
  patch<
    T extends KubeObject,
    Fields = KubeObject,
    C extends Changes = Changes,
    S extends string = 'status',
  >(
    resource: View<T> & WithFields<Fields>,
    object: NoInfer<T>,
    changes: Patch<Fields, C, S>,
    options: Precondition & {
      readonly type?: 'merge' | 'strategic';
      readonly subresource?: S | (string & {});
    } = {},
  ): Promise<T> {
    return this.#write(patching<T>(this.#sender, resource, object, changes, options));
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
    return this.#write(jsonPatching(this.#sender, resource, object, operations, subresource));
  }

  /**
   * Server-side apply: sets these fields, and removes those that the controller's field manager applied
   * before and now leaves out. It creates a missing object, if the role allows, unless given a `uid`.
   * It sends nothing if it repeats the last apply and the controller's cache shows no change since.
   */
  async apply<T extends WholeObject>(
    resource: Resource<T>,
    fields: NoInfer<Applied<T>>,
    options: ApplyOptions = {},
  ): Promise<T> {
    const write = application(this.#sender, resource, fields, options);
    return write.unchanged ?? this.#write(write);
  }

  /** Applies the status of this very object. Like `apply`, it sends nothing if nothing has changed. */
  applyStatus<T extends WholeObject & { readonly status?: object }>(
    resource: Resource<T>,
    { metadata: { namespace, name, uid } }: KubeObject,
    status: NoInfer<NonNullable<Applied<T>['status' & keyof Applied<T>]>>,
  ): Promise<T> {
    const fields = { metadata: { namespace, name, uid }, status } as Applied<T>;
    return this.apply(resource, fields, { subresource: 'status' });
  }

  /** Asks a question such as a SubjectAccessReview. It needs `create`, but is a read, which a dry run sends too. */
  async review<T extends WholeObject & { readonly status?: object }>(
    resource: Resource<T>,
    question: NoInfer<Omit<T, keyof WholeObject | 'status'>>,
  ): Promise<NonNullable<T['status']>> {
    this.policy.authorize?.('create', resource);
    return this.#sender.client.review(resource, question);
  }

  /** Makes a token for this very ServiceAccount. A dry run makes none, and answers with an empty one. */
  requestToken(
    account: KubeObject,
    spec: Partial<Model<'V1TokenRequestSpec'>> = {},
  ): Promise<Model<'V1TokenRequestStatus'>> {
    const { metadata } = account;
    const body = { metadata: { uid: metadata.uid }, spec };
    return this.#write({
      plan: {
        verb: 'create',
        resource: ServiceAccounts,
        subresource: 'token',
        ...nameOf(account),
        body,
      },
      pretend: () => ({ token: '', expirationTimestamp: timestamp(0) }),
      send: async () => {
        const answer = await this.#sender.client.postSubresource(
          ServiceAccounts,
          metadata,
          'token',
          body,
        );
        return (answer as { status: Model<'V1TokenRequestStatus'> }).status;
      },
    });
  }

  /** Evicts this very pod. Resolves to false if it was already gone, and throws a 429 if a disruption budget forbids it. */
  evict(
    pod: KubeObject,
    options: Pick<DeleteOptions, 'gracePeriodSeconds'> = {},
  ): Promise<boolean> {
    // A budget's 429 may last for hours, and waiting it out would hold the worker.
    const client = new Client(this.rest, { ...this.policy, retry: false });
    return this.#write(eviction({ ...this.#sender, client }, pod, options));
  }

  /** Deletes this very object, never another of its name. Resolves to false if it was already gone. */
  delete<T extends KubeObject>(
    resource: View<T>,
    object: KubeObject,
    options: Precondition & Recheck<T> & Omit<DeleteOptions, 'preconditions'> = {},
  ): Promise<boolean> {
    const pretend = (): boolean => {
      (this.#plannedDeletes ??= new PlannedDeletes()).addObject(resource, object);
      return true;
    };
    return this.#write({ ...deletion(this.#sender, resource, object, options), pretend });
  }

  /** It has no precondition and is not waited for, so read live before and after. */
  deleteCollection(
    resource: View,
    namespace: string,
    options: Omit<DeleteOptions, 'preconditions'> = {},
  ): Promise<void> {
    return this.#write({
      plan: { verb: 'deletecollection', resource, namespace, body: options },
      pretend: () => {
        (this.#plannedDeletes ??= new PlannedDeletes()).addCollection(resource, namespace);
      },
      send: () => this.#sender.client.deleteCollection(resource, namespace, options),
    });
  }

  /**
   * A live read of a kind that the controller watches, made as its caches read, for a role without
   * `get`. The key does not run again until the cache has caught up with the answer.
   */
  lookUp<T extends KubeObject>(view: View<T>, at: ObjectName): Promise<T | undefined> {
    if (this.#context.informersFor(view, at).length === 0) this.policy.authorize?.('list', view);
    return this.#sender.tracker.look(view, at);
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
    this.#sender.journal.deferredErrors.push(error);
  }

  /** @internal The conflict to throw when a live read has shown that `object` is out of date. */
  outdated(resource: View, object: KubeObject): Error {
    const conflict = conflictOn(resource, object.metadata.name);
    this.#sender.journal.markStale(conflict);
    return conflict;
  }

  #write<R>({ plan, pretend, send }: Write<R>): Promise<R> {
    const { controller, dryRun, cached } = this.#context;
    const { verb, resource, namespace, name } = plan;
    return this.#sender.journal.run(describeWrite(plan), async () => {
      this.policy.authorize?.(verb, targetOf(plan));
      this.#context.refuseIfOnUnknown(plan);
      if (!dryRun) {
        this.#context.applications.forget(plan);
        if (resource.id !== Secrets.id) return send();
        return send().catch((error: unknown) => {
          throw withoutSecretValues(error);
        });
      }
      const before = name === undefined ? undefined : cached(resource, { namespace, name });
      dryRun({ controller, ...plan, before });
      return pretend(before);
    });
  }
}
