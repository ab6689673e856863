import { setCondition, type Model } from '@kcm/core';
import type { Tally } from './finding.js';
import type { Survey } from './survey.js';

export const SKIP_FLAG = 'namespace-skip-api-groups';
const MOST_LISTED = 20;
const LONGEST_ERROR = 400;

type Condition = Model<'V1NamespaceCondition'>;
type Verdict = [status: 'True' | 'False' | 'Unknown', reason: string, message: string];

/** Go's five conditions. Each message begins as Go's does, since people search for those words. */
export function conditionsFor(survey: Survey): Condition[] {
  const verdicts: Record<string, Verdict> = {
    NamespaceDeletionDiscoveryFailure: discoveryFailure(survey),
    // Aggregated discovery gives group and version apart, so there is nothing to fail at.
    NamespaceDeletionGroupVersionParsingFailure: [
      'False',
      'ParsedGroupVersions',
      'All legacy kube types successfully parsed',
    ],
    NamespaceDeletionContentFailure: contentFailure(survey),
    NamespaceContentRemaining: contentRemaining(survey),
    NamespaceFinalizersRemaining: finalizersRemaining(survey),
  };
  return Object.entries(verdicts).map(([type, [status, reason, message]]) => ({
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

function discoveryFailure({ undiscovered, discoveryError }: Survey): Verdict {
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

function contentFailure(survey: Survey): Verdict {
  const errors = survey.findings.flatMap(({ kind, listError, deleteError }) => {
    const error = deleteError ?? listError;
    return error === undefined ? [] : [`${kind.id}: ${shortened(error)}`];
  });
  if (errors.length > 0) {
    const message =
      `Failed to delete all resource types, ${errors.length} remaining: ${listed(errors)}. ` +
      'Repair or remove the webhook, policy or API server that fails these requests';
    return ['True', 'ContentDeletionFailed', message];
  }
  const message = isComplete(survey)
    ? 'All content successfully deleted, may be waiting on finalization'
    : 'No deletion has failed, but some kinds are yet to be examined';
  return ['False', 'ContentDeleted', message];
}

function contentRemaining(survey: Survey): Verdict {
  const kinds = survey.findings
    .filter(({ objects }) => objects.count > 0)
    .map(({ kind, objects }) => `${kind.plural}.${kind.group} has ${instances(objects)}`);
  if (kinds.length > 0) {
    const next = survey.waitsForPods ? '. Other kinds are deleted once the pods are gone' : '';
    return ['True', 'SomeResourcesRemain', `Some resources are remaining: ${listed(kinds)}${next}`];
  }
  return isComplete(survey)
    ? ['False', 'ContentRemoved', 'All content successfully removed']
    : ['Unknown', 'ContentUnknown', 'Some kinds cannot be examined, and may still have content'];
}

function finalizersRemaining(survey: Survey): Verdict {
  const holders = new Map<string, Tally>();
  for (const { kind, byFinalizer } of survey.findings) {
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
  const message = isComplete(survey)
    ? 'All content-preserving finalizers finished'
    : 'Nothing examined so far has a finalizer';
  return ['False', 'ContentHasNoFinalizers', message];
}

/** Whether every kind has been seen. */
function isComplete({ findings, waitsForPods, undiscovered, discoveryError }: Survey): boolean {
  const isDiscovered = undiscovered.length === 0 && discoveryError === undefined;
  return (
    isDiscovered && !waitsForPods && findings.every(({ listError }) => listError === undefined)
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
