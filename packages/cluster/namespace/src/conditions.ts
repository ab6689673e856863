import { setCondition, type Model } from '@kcm/core';
import type { Tally } from './kind-content.js';
import type { Remaining } from './remaining.js';

export const SKIP_FLAG = 'namespace-skip-api-groups';
const MOST_LISTED = 20;
const LONGEST_ERROR = 400;

type Condition = Model<'V1NamespaceCondition'>;
type State = [status: 'True' | 'False' | 'Unknown', reason: string, message: string];

/** Go's five conditions. Each message begins as Go's does, since people search for those words. */
export function conditionsFor(remaining: Remaining): Condition[] {
  const states: Record<string, State> = {
    NamespaceDeletionDiscoveryFailure: discoveryFailure(remaining),
    // Aggregated discovery gives group and version apart, so there is nothing to fail at.
    NamespaceDeletionGroupVersionParsingFailure: [
      'False',
      'ParsedGroupVersions',
      'All legacy kube types successfully parsed',
    ],
    NamespaceDeletionContentFailure: contentFailure(remaining),
    NamespaceContentRemaining: contentRemaining(remaining),
    NamespaceFinalizersRemaining: finalizersRemaining(remaining),
  };
  return Object.entries(states).map(([type, [status, reason, message]]) => ({
    type,
    status,
    reason,
    message,
  }));
}

/** The stored conditions with ours brought up to date. Those of other types stay. */
export function merged(
  stored: readonly Condition[],
  wanted: readonly Condition[],
  now: number,
): readonly Condition[] {
  return wanted.reduce((list, condition) => setCondition(list, condition, now), stored);
}

function discoveryFailure({ undiscovered, discoveryError }: Remaining): State {
  if (discoveryError !== undefined) {
    return ['True', 'DiscoveryFailed', `Discovery failed: ${shortened(discoveryError)}`];
  }
  if (undiscovered.length === 0) {
    return ['False', 'ResourcesDiscovered', 'All resources successfully discovered'];
  }
  const services = undiscovered.map(
    ({ group, version }) => `${group}/${version} (APIService ${version}.${group})`,
  );
  const message =
    `Discovery failed for some groups, ${services.length} failing: ${listed(services)}. ` +
    'See why with "kubectl describe apiservice", then repair its server, or delete the ' +
    'APIService if it is no longer used. If a group stores nothing in namespaces, name it in ' +
    `the controller manager's --${SKIP_FLAG}`;
  return ['True', 'DiscoveryFailed', message];
}

function contentFailure(remaining: Remaining): State {
  const errors = remaining.contents.flatMap(({ kind, listError, deleteError }) => {
    const error = deleteError ?? listError;
    return error === undefined ? [] : [`${kind.id}: ${shortened(error)}`];
  });
  if (errors.length > 0) {
    const message =
      `Failed to delete all resource types, ${errors.length} remaining: ${listed(errors)}. ` +
      'Repair or remove the webhook, policy or API server that fails these requests';
    return ['True', 'ContentDeletionFailed', message];
  }
  const message = isComplete(remaining)
    ? 'All content successfully deleted, may be waiting on finalization'
    : 'No deletion has failed, but some kinds are yet to be examined';
  return ['False', 'ContentDeleted', message];
}

function contentRemaining(remaining: Remaining): State {
  const kinds = remaining.contents
    .filter(({ objects }) => objects.count > 0)
    .map(({ kind, objects }) => `${kind.plural}.${kind.group} has ${instances(objects)}`);
  if (kinds.length > 0) {
    const next = remaining.waitsForPods ? '. Other kinds are deleted once the pods are gone' : '';
    return ['True', 'SomeResourcesRemain', `Some resources are remaining: ${listed(kinds)}${next}`];
  }
  return isComplete(remaining)
    ? ['False', 'ContentRemoved', 'All content successfully removed']
    : ['Unknown', 'ContentUnknown', 'Some kinds cannot be examined, and may still have content'];
}

function finalizersRemaining(remaining: Remaining): State {
  const holders = new Map<string, Tally>();
  for (const { kind, byFinalizer } of remaining.contents) {
    for (const [finalizer, { count, names }] of byFinalizer) {
      const known = holders.get(finalizer) ?? { count: 0, names: [] };
      const all = [...known.names, ...names.map((name) => `${kind.id}/${name}`)];
      holders.set(finalizer, { count: known.count + count, names: all });
    }
  }
  if (holders.size > 0) {
    const held = [...holders].map(([finalizer, tally]) => `${finalizer} in ${instances(tally)}`);
    const message =
      `Some content in the namespace has finalizers remaining: ${listed(held)}. ` +
      'Check the controller that owns each finalizer; removing one by hand skips its clean-up';
    return ['True', 'SomeFinalizersRemain', message];
  }
  const message = isComplete(remaining)
    ? 'All content-preserving finalizers finished'
    : 'Nothing examined so far has a finalizer';
  return ['False', 'ContentHasNoFinalizers', message];
}

/** Whether every kind has been seen. */
function isComplete({ contents, waitsForPods, undiscovered, discoveryError }: Remaining): boolean {
  const isDiscovered = undiscovered.length === 0 && discoveryError === undefined;
  return (
    isDiscovered && !waitsForPods && contents.every(({ listError }) => listError === undefined)
  );
}

function instances({ count, names }: Tally): string {
  return `${count} resource instances (${listed(names, count)})`;
}

/** Sorted, so that the same facts give the same message and no write. */
function listed(items: readonly string[], total = items.length): string {
  const shown = items.toSorted().slice(0, MOST_LISTED);
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}

function shortened(error: string): string {
  return error.length > LONGEST_ERROR ? `${error.slice(0, LONGEST_ERROR)}...` : error;
}
