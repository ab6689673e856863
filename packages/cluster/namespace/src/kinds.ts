import { Events, Pods, preferredResources, type Discovery, type Resource } from '@kcm/core';

/** The same objects as the core group's events, under another name. */
const EVENTS_ALIAS = 'events.events.k8s.io';

/** A kind whose objects must go with their namespace. */
export interface Kind extends Pick<Resource, 'id' | 'group' | 'plural'> {
  readonly view: ReturnType<typeof metadataOf>;
  readonly verbs: readonly string[];
}

export const POD_KIND = kindOf(Pods, ['list', 'delete', 'deletecollection']);

/** Every namespaced kind that can be emptied, but for pods. */
export function kindsAfterPods(discovery: Discovery): Kind[] {
  const resources = preferredResources(discovery);
  const hasEvents = resources.some(({ id }) => id === Events.id);
  return resources
    .filter(({ namespaced, verbs }) => namespaced && canEmpty(verbs))
    .filter(({ id }) => id !== Pods.id && !(hasEvents && id === EVENTS_ALIAS))
    .map((resource) => kindOf(resource, resource.verbs));
}

/** As in Go, a kind without `delete` is taken to store nothing. */
function canEmpty(verbs: readonly string[]): boolean {
  return verbs.includes('delete') && (verbs.includes('list') || verbs.includes('deletecollection'));
}

function kindOf(resource: Resource, verbs: readonly string[]): Kind {
  const { id, group, plural } = resource;
  return { id, group, plural, view: metadataOf(resource), verbs };
}

function metadataOf(resource: Resource) {
  return resource.select('metadata.deletionGracePeriodSeconds');
}
