import {
  allow,
  claim,
  controllerReference,
  ControllerRevisions,
  inParallel,
  messageOf,
  RawJson,
  hasReason,
  type Api,
  type EventRecorder,
  type LabelSelector,
  type Lookup,
  type Pass,
  type View,
  type WholeObject,
} from '@kcm/core';
import { dataFor, restores, type Template } from './data.js';
import { isDefault } from './defaults.js';
import {
  DEFAULTED_HASH,
  hashOf,
  oldestFirst,
  revisionName,
  Revisions,
  type Revision,
} from './revision.js';

export const revisionPermissions = allow(ControllerRevisions, 'create', 'patch', 'delete');

interface Owner extends WholeObject {
  readonly spec?: { readonly selector: LabelSelector; readonly template: Template };
  readonly status?: {
    readonly collisionCount?: number;
    readonly observedGeneration?: number;
    readonly updateRevision?: string;
  };
}

interface Context extends Pick<Pass, 'api' | 'explain'> {
  readonly events: EventRecorder;
  readonly caches: { readonly revisions: Lookup<Revision> };
  /** What `adoptable(Revisions)` found. */
  readonly related: { readonly revisions: readonly Revision[] };
}

interface Kind {
  readonly resource: View;
  /** The label under which a revision carries its hash. */
  readonly hashLabel: string;
  /** Whether Go rounds an integer above 2^53 on its way into a revision of this kind. */
  readonly roundsIntegers?: boolean;
  /** Whether a revision still stands for a template to which the apiserver has since added defaults. */
  readonly allowsForDefaults?: boolean;
}

export interface History {
  /** The revision of the owner's template, which has the highest number. */
  readonly latest: Revision;
  /** Every revision of that template, `latest` included. A pod of any of them is up to date. */
  readonly equivalent: readonly Revision[];
  /** All but `latest`, oldest first. */
  readonly earlier: readonly Revision[];
  readonly collisionCount: number;
}

/** Claims an owner's revisions, and sees to it that the newest is of its template. */
export async function recordTemplate(kind: Kind, owner: Owner, context: Context): Promise<History> {
  const { api, related } = context;
  const revisions = oldestFirst(
    await claim(api, {
      owner,
      ownerResource: kind.resource,
      resource: Revisions,
      candidates: related.revisions,
    }),
  );
  const matching: Revision[] = [];
  for (const revision of revisions) {
    if (await standsForTemplate(revision, kind, owner, api)) matching.push(revision);
  }
  const known = matching.at(-1);
  const next = (revisions.at(-1)?.revision ?? 0) + 1;
  const { latest, collisionCount } = known
    ? { latest: known, collisionCount: owner.status?.collisionCount ?? 0 }
    : await create(kind, owner, next, context);
  if (known && known !== revisions.at(-1)) {
    context.explain(
      `The template is that of ${known.metadata.name}, which becomes revision ${next}.`,
    );
    // A patch leaves the bytes of `data` alone. The apiserver refuses any change to them.
    await api.patch(Revisions, known, { revision: next });
  }
  return {
    latest,
    equivalent: known ? matching : [latest],
    earlier: revisions.filter((revision) => revision !== known),
    collisionCount,
  };
}

/**
 * No table knows the defaults of a later Kubernetes. But a template that has gained fields while its
 * owner's generation stood still was not edited. The revision notes that, since the next scaling
 * raises the generation.
 */
async function standsForTemplate(
  revision: Revision,
  { allowsForDefaults }: Kind,
  { metadata, spec, status }: Owner,
  api: Api,
): Promise<boolean> {
  const template = spec?.template ?? {};
  if (!allowsForDefaults) return restores(revision.data, template);
  if (restores(revision.data, template, isDefault)) return true;
  if (!restores(revision.data, template, () => true)) return false;
  const hash = hashOf(dataFor(template), 0);
  if (revision.metadata.annotations?.[DEFAULTED_HASH] === hash) return true;
  const isUnedited =
    status?.updateRevision === revision.metadata.name &&
    status.observedGeneration === metadata.generation;
  if (isUnedited) {
    await api.patch(Revisions, revision, { metadata: { annotations: { [DEFAULTED_HASH]: hash } } });
  }
  return isUnedited;
}

async function create(
  { resource, hashLabel, roundsIntegers }: Kind,
  owner: Owner,
  revision: number,
  { api, caches, events, explain }: Context,
): Promise<Pick<History, 'latest' | 'collisionCount'>> {
  const { namespace, annotations } = owner.metadata;
  const template = owner.spec?.template ?? {};
  const data = dataFor(template, roundsIntegers);
  for (let collisionCount = owner.status?.collisionCount ?? 0; ; collisionCount++) {
    const hash = hashOf(data, collisionCount);
    const name = revisionName(owner.metadata.name, hash);
    const taken = caches.revisions.get({ namespace, name });
    // One of the same template may belong to a deleted owner of this name. It serves until it is
    // collected, and is then made again under the name that the pods carry.
    if (taken && restores(taken.data, template)) return { latest: taken, collisionCount };
    if (taken) continue;

    explain(`Recording the template as revision ${revision}, ${name}.`);
    const metadata = {
      namespace,
      name,
      labels: { ...template.metadata?.labels, [hashLabel]: hash },
      annotations,
      ownerReferences: [controllerReference(resource, owner)],
    };
    try {
      const draft = { metadata, revision, data: new RawJson(data) };
      const latest = await api.create(ControllerRevisions, draft, { answer: Revisions });
      return { latest, collisionCount };
    } catch (error) {
      // If the name is taken, the next reconcile has that revision in its cache.
      if (!hasReason(error, 'AlreadyExists') && !hasReason(error, 'NamespaceTerminating')) {
        const message = `Error creating ControllerRevision ${name}: ${messageOf(error)}`;
        events.warning(resource, owner, 'FailedCreate', message);
      }
      throw error;
    }
  }
}

/** All but the newest `limit` of revisions that are in order. */
export function beyondLimit(revisions: readonly Revision[], limit: number): Revision[] {
  return revisions.slice(0, Math.max(0, revisions.length - limit));
}

export async function pruneHistory(api: Api, surplus: readonly Revision[]): Promise<void> {
  await inParallel(surplus, (revision) => api.delete(Revisions, revision));
}
