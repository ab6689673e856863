import { deepEqual, Namespaces, type Logger, type Namespace, type Pass } from '@kcm/core';
import { conditionsFor, merged } from './conditions.js';
import { isClear, type Survey } from './survey.js';

const FINALIZER = 'kubernetes';

/**
 * Reports a survey in the namespace's conditions, and removes our finalizer if it is clear. Both
 * writes carry the uid and version, so neither can land on a successor of the same name.
 */
export async function conclude(
  namespace: Namespace,
  survey: Survey,
  { api, now, explain, logger }: Pass & { readonly logger: Logger },
): Promise<void> {
  const { metadata, spec, status } = namespace;
  const others = spec?.finalizers?.filter((finalizer) => finalizer !== FINALIZER) ?? [];
  const awaited = [...others, ...(metadata.finalizers ?? [])];
  const stored = status?.conditions ?? [];
  const wanted = conditionsFor(survey);
  const conditions = merged(stored, wanted, now);
  const blockers = wanted.filter((condition) => condition.status === 'True');
  for (const { message = '' } of blockers) explain(`${message}.`);

  const goesUnseen = isClear(survey) && awaited.length === 0 && stored.length === 0;
  let current = namespace;
  if (!goesUnseen && !deepEqual(stored, conditions)) {
    const next = { ...status, phase: 'Terminating', conditions };
    current = await api.update(
      Namespaces,
      { ...namespace, status: next },
      { subresource: 'status' },
    );
    for (const { message } of blockers.filter(({ type }) => type.endsWith('Failure'))) {
      logger.warn({ namespace: metadata.name, error: message }, 'Cannot empty a namespace');
    }
  }
  if (!isClear(survey)) return;
  explain(awaited.length === 0 ? 'It is empty, so it may go.' : waitingFor(awaited));
  if (spec?.finalizers?.includes(FINALIZER)) {
    await api.update(
      Namespaces,
      { ...current, spec: { ...spec, finalizers: others } },
      { subresource: 'finalize' },
    );
  }
}

/** Whether its content is still ours to delete. With no finalizer in its spec, nothing waits for that. */
export function awaitsEmptying({ spec }: Namespace): boolean {
  return Boolean(spec?.finalizers?.length);
}

export function waitingFor(finalizers: readonly string[]): string {
  return `It waits only for finalizers that other controllers remove: ${finalizers.join(', ')}.`;
}
