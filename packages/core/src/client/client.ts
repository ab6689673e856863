import type { Draft, KubeObject, Model, ObjectName, WholeObject } from '../api/model.js';
import type { Patch, WithFields } from '../api/patch.js';
import type { Drafted, Resource, View } from '../api/resource.js';
import { isReview } from '../api/reviews.js';
import { DecodeError } from '../codec/codec.js';
import { acceptForUnread } from '../codec/negotiation.js';
import { isAbsent } from './errors.js';
import { pathOf, type Location } from './paths.js';
import { Reader } from './reader.js';
import type { RestRequest } from './rest.js';
import { serverTimeoutMs } from './write-window.js';

/** GitOps tools tell a controller's fields from a person's by this name, so it is Go's. */
const FIELD_MANAGER = 'kube-controller-manager';
const WRITE_TIMEOUT_MS = 40_000;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};
const METHODS = {
  create: 'POST',
  update: 'PUT',
  patch: 'PATCH',
  delete: 'DELETE',
  deletecollection: 'DELETE',
} as const;

/** The RBAC verbs that change something. */
export type WriteVerb = keyof typeof METHODS;

/** How `Client.patch` patches. */
export interface PatchOptions {
  /** Default: `merge`, a JSON merge patch. */
  readonly type?: keyof typeof PATCH_TYPES;
  readonly subresource?: string;
  /** Whether an apply takes over fields that others manage. Default: true. */
  readonly force?: boolean;
}

/** As the API's DeleteOptions. */
export interface DeleteOptions {
  readonly propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  readonly gracePeriodSeconds?: number;
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
}

/** What a write resolves to. */
export interface AnswerOptions<A extends KubeObject> {
  /** The fields of the stored object to return. Fewer cost both sides less. Default: all. */
  readonly answer?: View<A>;
}

/** How `update` writes, and what it resolves to. */
export interface UpdateOptions<A extends KubeObject> extends AnswerOptions<A> {
  /** Such as `status`. It must have the type of the object. */
  readonly subresource?: string;
}

/** Reads and writes, sent as they are. Controllers use `Api`, which also tracks what it wrote. */
export class Client extends Reader {
  /** Creates an object, and resolves to it as stored. */
  async create<
    T extends WholeObject,
    A extends KubeObject = T,
    D extends Draft<WholeObject> = never,
  >(
    resource: Resource<T> & Drafted<D>,
    draft: NoInfer<Draft<T> | D>,
    options: AnswerOptions<A> & {
      /** Has the server admit the object and answer, but store nothing. */
      readonly dryRun?: boolean;
    } = {},
  ): Promise<A> {
    const { apiVersion, kind } = resource;
    const { namespace } = draft.metadata;
    if (resource.namespaced && !namespace) throw new TypeError(`a new ${kind} needs a namespace`);
    const body = { apiVersion, kind, ...draft };
    const query = { dryRun: options.dryRun ? 'All' : undefined };
    const request = this.#request('create', resource, { namespace }, { body, query });
    return this.rest.object(answerOf(resource, options), request);
  }

  /** Asks a question such as a SubjectAccessReview, and resolves to the `status` of the answer. */
  async review<T extends WholeObject & { readonly status?: object }>(
    resource: Resource<T>,
    question: NoInfer<Omit<T, keyof WholeObject | 'status'>>,
  ): Promise<NonNullable<T['status']>> {
    const { apiVersion, kind } = resource;
    if (!isReview(resource)) throw new TypeError(`a ${kind} is not a review`);
    const body = { apiVersion, kind, ...question };
    // A local review is asked in the namespace that it is about.
    const { spec } = question as Partial<Model<'V1LocalSubjectAccessReview'>>;
    const at = { namespace: spec?.resourceAttributes?.namespace };
    const { status } = (await this.#write('create', resource, at, { body })) as T;
    if (!status) throw new DecodeError(`the server answered a ${kind} without a status`);
    return status;
  }

  /** Replaces an object, if it is unchanged. */
  async update<T extends WholeObject, A extends KubeObject = T>(
    resource: Resource<T>,
    object: NoInfer<T>,
    options: UpdateOptions<A> = {},
  ): Promise<A> {
    const { namespace, name } = object.metadata;
    const at = { namespace, name, subresource: options.subresource };
    const request = this.#request('update', resource, at, { body: object });
    return this.rest.object(answerOf(resource, options), request);
  }

  /** Replaces a subresource that has a type of its own, such as `scale`. */
  putSubresource(
    view: View,
    { namespace, name }: ObjectName,
    subresource: string,
    body: object,
  ): Promise<unknown> {
    return this.#write('update', view, { namespace, name, subresource }, { body });
  }

  /** Posts to a subresource, such as `binding`, `eviction` or `token`. */
  postSubresource(
    view: View,
    { namespace, name }: ObjectName,
    subresource: string,
    body: object,
  ): Promise<unknown> {
    return this.#write('create', view, { namespace, name, subresource }, { body });
  }

  /** Patches whatever object has this name. A field that its kind does not have is a compile error. */
  async patch<
    T extends KubeObject,
    Fields = KubeObject,
    C extends object = object,
    S extends string = 'status',
  >(
    view: View<T> & WithFields<Fields>,
    { namespace, name }: ObjectName,
    patch: Patch<Fields, C, S>,
    {
      type = 'merge',
      subresource,
      force = true,
    }: PatchOptions & { readonly subresource?: S | (string & {}) } = {},
  ): Promise<T> {
    const request = {
      body: patch,
      contentType: PATCH_TYPES[type],
      query: { force: type === 'apply' ? force : undefined },
    };
    return this.rest.object(
      view,
      this.#request('patch', view, { namespace, name, subresource }, request),
    );
  }

  /** Resolves to false if there was no such object. */
  async delete(
    view: View,
    { namespace, name }: ObjectName,
    options: DeleteOptions = {},
  ): Promise<boolean> {
    try {
      await this.#delete('delete', view, { namespace, name }, options);
      return true;
    } catch (error) {
      if (isAbsent(error, name)) return false;
      throw error;
    }
  }

  /** Deletes every object of a kind in one namespace. */
  async deleteCollection(
    view: View,
    namespace: string,
    options: DeleteOptions = {},
  ): Promise<void> {
    if (!view.namespaced) throw new TypeError(`${view.id} are not in a namespace`);
    await this.#delete('deletecollection', view, { namespace }, options);
  }

  /** Any request at all, with JSON in and out. */
  request(request: RestRequest): Promise<unknown> {
    return this.rest.json({ ...this.policy, ...request });
  }

  #write(
    verb: WriteVerb,
    view: View,
    at: Location,
    request: Partial<RestRequest>,
  ): Promise<unknown> {
    return this.rest.json(this.#request(verb, view, at, request));
  }

  /** The answer holds whatever was deleted. It can be huge, and nothing in it can be relied on. */
  #delete(verb: WriteVerb, view: View, at: Location, options: DeleteOptions): Promise<unknown> {
    const request = this.#request(verb, view, at, {
      body: { apiVersion: 'v1', kind: 'DeleteOptions', ...options },
      accept: acceptForUnread(this.rest.contentType),
    });
    return this.rest.stream(
      request,
      ({ body }) =>
        new Promise((resolve) =>
          body.once('end', resolve).once('error', resolve).once('close', resolve).resume(),
        ),
    );
  }

  #request(verb: WriteVerb, view: View, at: Location, request: Partial<RestRequest>): RestRequest {
    const method = METHODS[verb];
    const { timeoutMs = WRITE_TIMEOUT_MS } = this.policy;
    const query = {
      ...request.query,
      fieldManager: method === 'DELETE' ? undefined : (this.policy.fieldManager ?? FIELD_MANAGER),
      fieldValidation: method === 'DELETE' ? undefined : this.rest.fieldValidation,
      timeout: `${serverTimeoutMs(timeoutMs)}ms`,
    };
    return { ...this.policy, ...request, method, path: pathOf(view, at), query, timeoutMs };
  }
}

/** The view of what a write of `resource` returns. */
export function answerOf<A extends KubeObject>(
  resource: View,
  { answer }: AnswerOptions<A>,
): View<A> {
  if (answer && answer.id !== resource.id) {
    throw new TypeError(`a write of ${resource.id} cannot answer with ${answer.id}`);
  }
  return answer ?? (resource as View<A>);
}
