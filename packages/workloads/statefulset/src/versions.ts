import { isTerminating, StatefulSets, type StatefulSet } from '@kcm/core';
import {
  beyondLimit,
  recordTemplate,
  templateIn,
  type History,
  type Revision,
} from '@kcm/revision-history';
import type { Context } from './context.js';
import { isInRange, rangeOf, revisionOf, type Version } from './identity.js';
import { firstUpdated } from './plan.js';
import type { Replicas } from './replicas.js';

const KIND = {
  resource: StatefulSets,
  hashLabel: 'controller.kubernetes.io/hash',
  roundsIntegers: true,
};

export interface Versions {
  readonly history: History;
  /** What the set ran when its last update was complete. */
  readonly current: Version;
  readonly update: Version;
}

export async function recordVersions(set: StatefulSet, context: Context): Promise<Versions> {
  const { allowsForDefaults } = context.options;
  const history = await recordTemplate({ ...KIND, allowsForDefaults }, set, context);
  const update = { name: history.latest.metadata.name, template: set.spec?.template ?? {} };
  const name = set.status?.currentRevision;
  const revision = history.earlier.find(({ metadata }) => metadata.name === name);
  const template = templateIn(revision?.data);
  if (revision && !template) {
    const message = `ControllerRevision ${revision.metadata.name} holds no pod template, so every new pod gets the set's own`;
    context.events.warning(StatefulSets, set, 'InvalidRevision', message);
  }
  return { history, update, current: name && template ? { name, template } : update };
}

/**
 * Whether an ordinal's next pod is of the current revision, and not of the update. Without
 * `rollingUpdate`, a rolling update has no partition, and the number of current pods stands for one.
 */
export function staysCurrent(
  replicas: Replicas,
  currentName: string,
  updating: ReadonlySet<number>,
): (ordinal: number) => boolean {
  const { set, pods } = replicas;
  const { type, rollingUpdate } = set.spec?.updateStrategy ?? {};
  if (type === 'OnDelete' || rollingUpdate) return (ordinal) => ordinal < firstUpdated(replicas);
  const current = [...pods].filter(
    ([ordinal, pod]) =>
      isInRange(set, ordinal) && revisionOf(pod) === currentName && !isTerminating(pod),
  );
  return (ordinal) => ordinal < rangeOf(set).start + current.length && !updating.has(ordinal);
}

/** The revisions to delete. One that is current or has a pod is kept, and does not count against the limit. */
export function surplusRevisions(
  { set, pods }: Replicas,
  { history, current }: Versions,
): Revision[] {
  const limit = set.spec?.revisionHistoryLimit ?? 10;
  if (limit < 0 || history.earlier.length <= limit) return [];
  const inUse = new Set([current.name, ...[...pods.values()].map(revisionOf)]);
  return beyondLimit(
    history.earlier.filter(({ metadata }) => !inUse.has(metadata.name)),
    limit,
  );
}
