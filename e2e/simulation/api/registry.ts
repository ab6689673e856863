import { randomUUID } from 'node:crypto';
import {
  deepEqual,
  isFinished,
  timestamp,
  type DeleteOptions,
  type Pod,
  type Resource,
} from '@kcm/core';
import { chargeQuotas, complete, requireOpenNamespace, TEMPLATE_GENERATION } from './admission.js';
import { normalized, rulesOf } from './kinds.js';
import { conflict, invalid, notFound, Refusal } from './refusal.js';
import type { ApiObject, Store } from './store.js';

const POLICY_FINALIZERS = {
  Orphan: ['orphan'],
  Foreground: ['foregroundDeletion'],
  Background: [],
};

/** What a create, an update and a delete mean, for every kind. */
export class Registry {
  constructor(readonly store: Store) {}

  get(resource: Resource, namespace: string | undefined, name: string): ApiObject {
    const object = this.store.get(resource, namespace, name);
    if (!object) throw notFound(name);
    return object;
  }

  create(resource: Resource, namespace: string | undefined, sent: ApiObject): ApiObject {
    const { status, hasGeneration } = rulesOf(resource);
    const uid = randomUUID();
    const { name = `${sent.metadata.generateName}${uid.slice(0, 5)}` } = sent.metadata;
    const metadata = {
      ...sent.metadata,
      ...{ name, namespace, uid, creationTimestamp: timestamp(Date.now()) },
      generation: hasGeneration ? 1 : undefined,
    };
    // A kubelet registers its node with a status.
    const reset = status && resource.kind !== 'Node' && { status };
    const object = normalized({ ...sent, metadata, ...reset });
    complete(object);
    requireOpenNamespace(this.store, object);
    chargeQuotas(this.store, resource, object);
    if (this.store.get(resource, namespace, name)) {
      throw new Refusal(409, 'AlreadyExists', `"${name}" already exists`, { name });
    }
    return this.store.put(resource, object);
  }

  update(resource: Resource, old: ApiObject, sent: ApiObject, subresource?: string): ApiObject {
    const { name, uid, resourceVersion, finalizers = [], deletionTimestamp } = old.metadata;
    if (sent.metadata.resourceVersion && sent.metadata.resourceVersion !== resourceVersion) {
      throw conflict(name, 'the object has been modified');
    }
    if (sent.metadata.uid && sent.metadata.uid !== uid) {
      throw invalid(name, 'metadata.uid: field is immutable');
    }
    const next = updated(old, sent, subresource);
    if (deletionTimestamp && next.metadata.finalizers?.some((one) => !finalizers.includes(one))) {
      throw invalid(name, 'no new finalizers can be added if the object is being deleted');
    }
    if (next.metadata.ownerReferences?.filter(({ controller }) => controller)[1]) {
      throw invalid(name, 'only one reference can have Controller set to true');
    }
    if (!isFinalized(next)) return this.#putIfChanged(resource, old, next);
    this.store.remove(resource, old);
    return next;
  }

  delete(resource: Resource, old: ApiObject, options: DeleteOptions): ApiObject {
    checkPreconditions(old, options.preconditions);
    const next = markedDeleted(old, options);
    if (!isFinalized(next)) return this.#putIfChanged(resource, old, next);
    // A pod's deletion is graceful even when it has no grace, so watchers see it terminating first.
    const isGraceful = resource.kind === 'Pod' && old.metadata.deletionGracePeriodSeconds !== 0;
    this.store.remove(resource, isGraceful ? this.store.put(resource, next) : old);
    return next;
  }

  #putIfChanged(resource: Resource, old: ApiObject, next: ApiObject): ApiObject {
    return deepEqual(old, next) ? old : this.store.put(resource, next);
  }
}

export function checkPreconditions(
  { metadata }: ApiObject,
  { uid, resourceVersion }: DeleteOptions['preconditions'] = {},
): void {
  if (uid && uid !== metadata.uid) throw conflict(metadata.name, 'the UID in the precondition');
  if (resourceVersion && resourceVersion !== metadata.resourceVersion) {
    throw conflict(metadata.name, 'the ResourceVersion in the precondition');
  }
}

/** `old`, with what a write to this part of it may change. */
function updated(old: ApiObject, sent: ApiObject, subresource?: string): ApiObject {
  const { labels, annotations, finalizers, ownerReferences } = sent.metadata;
  const metadata = { ...old.metadata, labels, annotations, finalizers, ownerReferences };
  const isSpecFixed = old.kind === 'Namespace' ? subresource !== 'finalize' : subresource;
  const next = normalized({
    ...sent,
    metadata,
    ...(isSpecFixed && { spec: old.spec }),
    ...(subresource !== 'status' && rulesOf(old).status && { status: old.status }),
  });
  if (old.kind === 'DaemonSet') {
    const isNew = !deepEqual(old.spec?.template, next.spec?.template);
    const count = Number(old.metadata.annotations?.[TEMPLATE_GENERATION]) + Number(isNew);
    next.metadata.annotations = { ...annotations, [TEMPLATE_GENERATION]: `${count}` };
  }
  const isNewGeneration =
    !deepEqual(old.spec, next.spec) ||
    (old.kind === 'Deployment' &&
      !subresource &&
      !deepEqual(old.metadata.annotations, next.metadata.annotations));
  if (next.metadata.generation && isNewGeneration) next.metadata.generation++;
  return next;
}

function markedDeleted(old: ApiObject, options: DeleteOptions): ApiObject {
  const { generation, deletionTimestamp, deletionGracePeriodSeconds: given } = old.metadata;
  const grace = graceOf(old, options);
  if (given && grace >= given) return old;
  const startedAt = deletionTimestamp
    ? Date.parse(deletionTimestamp) - (given ?? 0) * 1000
    : Date.now();
  const metadata = {
    ...old.metadata,
    finalizers: finalizersAfter(old, options),
    deletionTimestamp: timestamp(startedAt + grace * 1000),
    deletionGracePeriodSeconds: old.kind === 'Namespace' ? undefined : grace,
    generation: generation && generation + Number(!deletionTimestamp),
  };
  const phase = old.kind === 'Namespace' && { status: { ...old.status, phase: 'Terminating' } };
  return normalized({ ...old, metadata, ...phase });
}

function graceOf(object: ApiObject, { gracePeriodSeconds }: DeleteOptions): number {
  const { kind, metadata, spec } = object;
  const given = metadata.deletionGracePeriodSeconds;
  if (kind !== 'Pod' || given === 0) return 0;
  if (given) return gracePeriodSeconds ?? given;
  if (!spec?.nodeName || isFinished(object as Pod)) return 0;
  return gracePeriodSeconds ?? Number(spec.terminationGracePeriodSeconds);
}

function finalizersAfter({ kind, metadata }: ApiObject, { propagationPolicy }: DeleteOptions) {
  const { finalizers = [] } = metadata;
  const others = finalizers.filter((one) => one !== 'orphan' && one !== 'foregroundDeletion');
  const orphansByDefault = kind === 'Job' && others.length === finalizers.length;
  const policy = propagationPolicy ?? (orphansByDefault ? 'Orphan' : undefined);
  return policy ? [...others, ...POLICY_FINALIZERS[policy]] : finalizers;
}

function isFinalized({ metadata, spec }: ApiObject): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = metadata;
  return !!deletionTimestamp && !deletionGracePeriodSeconds && !finalizers && !spec?.finalizers;
}
