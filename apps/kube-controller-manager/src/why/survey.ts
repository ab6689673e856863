import {
  APIServices,
  controllerOf,
  CronJobs,
  DaemonSets,
  Deployments,
  HorizontalPodAutoscalers,
  inParallel,
  isTerminating,
  Jobs,
  Namespaces,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  preferredResources,
  ReplicaSets,
  ReplicationControllers,
  Services,
  StatefulSets,
  type Discovery,
  type KubeObject,
  type View,
} from '@kcm/core';
import { everyFinding, grouped, idOf, type Finding } from './finding.js';
import type { Investigation } from './investigation.js';
import { examinerFor, isListedWhole } from './kinds/index.js';
import { conditionsView, isShortOfGoal } from './kinds/others.js';
import { UNREAD } from './reads.js';
import { isCustom } from './wording.js';

/** The kinds of which every object is examined, those that wait for others first. */
const EXAMINED: readonly View[] = [
  Deployments,
  StatefulSets,
  DaemonSets,
  CronJobs,
  Jobs,
  ReplicaSets,
  ReplicationControllers,
  Services,
  HorizontalPodAutoscalers,
  Pods,
  PersistentVolumeClaims,
  PersistentVolumes,
  Nodes,
  APIServices,
];
/** They are many, and nothing holds up their deletion. */
const SKIPPED = ['events', 'events.events.k8s.io'];
const LISTS_AT_ONCE = 30;

export interface Survey {
  readonly findings: readonly Finding[];
  /** Whether every kind that is examined in full could be listed. */
  readonly isComplete: boolean;
}

/** Everything that is not settled in a namespace, or else in all. Of most built-in kinds, only deletions are looked at. */
export async function survey(
  investigation: Investigation,
  discovery: Discovery,
  namespace: string | undefined,
): Promise<Survey> {
  const others = preferredResources(discovery).filter(
    ({ id, verbs }) =>
      ['list', 'delete'].every((verb) => verbs.includes(verb)) &&
      !SKIPPED.includes(id) &&
      !EXAMINED.some((one) => one.id === id),
  );
  const kinds = [
    ...EXAMINED.map((resource) => ({ resource, view: examinerFor(resource).view })),
    ...others.map((resource) => ({
      resource,
      view: isCustom(resource) ? conditionsView(resource) : resource.select(),
    })),
  ].filter(({ resource }) => resource.namespaced || namespace === undefined);
  const lists = await inParallel(
    kinds,
    async ({ resource, view }) => {
      const items = await investigation.reads.list(view, namespace);
      return { resource, items: items === UNREAD ? undefined : items };
    },
    LISTS_AT_ONCE,
  );
  const listed = lists.flatMap(({ resource, items }) =>
    (items ?? []).map((object) => ({ resource, object })),
  );
  const examined = new Set(
    listed.flatMap(({ resource, object }) =>
      EXAMINED.includes(resource) ? object.metadata.uid : [],
    ),
  );
  // An object that has a controller is left to that, which knows whether it matters.
  const standsAlone = (resource: View, object: KubeObject): boolean =>
    isCustom(resource)
      ? !controllerOf(object) && isShortOfGoal(object)
      : EXAMINED.includes(resource) && !examined.has(controllerOf(object)?.uid ?? '');
  const subjects = listed.filter(
    ({ resource, object }) => isTerminating(object) || standsAlone(resource, object),
  );
  const found = await inParallel(subjects, ({ resource, object }) =>
    investigation.examine(
      resource,
      object.metadata,
      [],
      EXAMINED.includes(resource) || isCustom(resource) ? object : undefined,
    ),
  );
  const own =
    namespace === undefined
      ? undefined
      : await investigation.examine(Namespaces, { name: namespace });
  const unsettled = [own?.state === 'unknown' ? undefined : own, ...found].flatMap((one) =>
    one && one.state !== 'settled' ? one : [],
  );
  return {
    findings: grouped(withoutCauses(unsettled)),
    isComplete: lists.every(
      ({ resource, items }) => items !== undefined || !isListedWhole(resource),
    ),
  };
}

/** Those that are not already shown as the cause of another. Of two that cause each other, one stays. */
function withoutCauses(findings: readonly Finding[]): Finding[] {
  const kept = new Map(findings.map((one) => [idOf(one.resource, one.objects[0]), one]));
  for (const { causes } of kept.values()) {
    for (const { resource, objects } of causes.flatMap(everyFinding))
      for (const at of objects) kept.delete(idOf(resource, at));
  }
  return [...kept.values()];
}
