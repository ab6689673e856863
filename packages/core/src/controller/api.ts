import { randomUUID } from 'node:crypto';
import type { Draft, KubeObject, ObjectName, WholeObject } from '../api/model.js';
import { generatedName } from '../api/names.js';
import { defineResource, type Resource, type View } from '../api/resource.js';
import { isRecord } from '../api/values.js';
import {
  answerOf,
  Client,
  type AnswerOptions,
  type DeleteOptions,
  type UpdateOptions,
} from '../client/client.js';
import { isConflictOn } from '../client/errors.js';
import { Reader, type ClientPolicy } from '../client/reader.js';
import type { Rest } from '../client/rest.js';
import { timestamp } from '../time/timestamp.js';
import type { Creator } from './creator.js';
import type { Journal } from './journal.js';
import { subresource } from './permissions.js';
import { describeWrite, type PlannedWrite } from './planned-write.js';
import { WriteTracker, type TrackerContext } from './write-tracker.js';

/** What the reconciles of one controller share. */
export interface ApiContext extends TrackerContext {
  readonly controller: string;
  readonly rest: Rest;
  readonly creator: Creator;
  /** The object as one of the controller's informers holds it. */
  readonly cached: (view: View, at: ObjectName) => KubeObject | undefined;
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
  readonly #tracker: WriteTracker;

  /** @internal */
  constructor(context: ApiContext, policy: ClientPolicy, journal: Journal) {
    super(context.rest, policy);
    this.#context = context;
    this.#client = new Client(context.rest, policy);
    this.#journal = journal;
    this.#tracker = new WriteTracker(context, journal);
  }

  /** With `generateName`, no timeout or lost answer can lead to a second object. */
  create<T extends WholeObject, A extends KubeObject = T>(
    resource: Resource<T>,
    draft: NoInfer<Draft<T>>,
    options: AnswerOptions<A> = {},
  ): Promise<A> {
    const { namespace, name, generateName } = draft.metadata;
    const post = (chosen: string) => (): Promise<A> =>
      this.#client.create(
        resource,
        { ...draft, metadata: { ...draft.metadata, name: chosen } },
        options,
      );
    const send = (): Promise<A> => {
      if (name) return this.#tracker.creatingNamed(resource, { namespace, name }, post(name));
      if (!generateName) throw new TypeError(`a new ${resource.kind} needs a name or generateName`);
      return this.#context.creator.create(resource, draft.metadata, {
        send: (chosen) =>
          this.#tracker.creating(resource, { namespace, name: chosen }, post(chosen)),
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
          const isReplaced = isConflictOn(error, name) && error.message.includes('UID');
          if (isReplaced && !ifUnchanged) return false;
          throw error;
        });
    return this.#write(
      { verb: 'delete', resource, ...nameOf(object), body: options },
      () => true,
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
      () => undefined,
      () => this.#client.deleteCollection(resource, namespace, options),
    );
  }

  #write<R>(plan: Plan, pretend: () => R, send: () => Promise<R>): Promise<R> {
    const { controller, dryRun, cached } = this.#context;
    const { verb, resource, namespace, name } = plan;
    return this.#journal.run(describeWrite(plan), async () => {
      this.policy.authorize?.(
        verb,
        plan.subresource ? subresource(resource, plan.subresource) : resource,
      );
      if (!dryRun) return send();
      const before = name === undefined ? undefined : cached(resource, { namespace, name });
      dryRun({ controller, ...plan, before });
      return pretend();
    });
  }
}

function nameOf({ metadata: { namespace, name } }: KubeObject): ObjectName {
  return { namespace, name };
}

/** What the server would answer to a create, for a dry run. */
function asIfCreated<T extends WholeObject>(
  { apiVersion, kind }: Resource<T>,
  draft: Draft<T>,
): KubeObject {
  const { generateName = '', name = generatedName(generateName) } = draft.metadata;
  const assigned = { name, uid: randomUUID(), resourceVersion: '0', generation: 1 };
  const metadata = { ...draft.metadata, ...assigned, creationTimestamp: timestamp(Date.now()) };
  return { apiVersion, kind, ...draft, metadata };
}
