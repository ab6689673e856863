import {
  APIServices,
  deepEqual,
  hasReason,
  Namespaces,
  type Namespace,
  type Pass,
  type Term,
} from '@kcm/core';
import { conditionsFor, merged } from './conditions.js';
import { isNothingLeft, type Remaining } from './remaining.js';

const FINALIZER = 'kubernetes';

/**
 * Reports what remains in the namespace's conditions, and removes our finalizer if nothing does.
 * Each write carries the uid, so none can land on a successor of the same name.
 */
export async function reportAndFinalize(
  namespace: Namespace,
  remaining: Remaining,
  { api, now, explain, reportWait, logger }: Pass & Pick<Term, 'logger'>,
): Promise<void> {
  const { metadata, spec, status } = namespace;
  const others = spec?.finalizers?.filter((finalizer) => finalizer !== FINALIZER) ?? [];
  const awaited = [...others, ...(metadata.finalizers ?? [])];
  const stored = status?.conditions ?? [];
  const wanted = conditionsFor(remaining);
  const conditions = merged(stored, wanted, now);
  const blockers = wanted.filter((condition) => condition.status === 'True');
  for (const { message = '' } of blockers) explain(`${message}.`);
  reportWaits(metadata.name, remaining, reportWait);

  const isLastStep = isNothingLeft(remaining) && awaited.length === 0;
  let current = namespace;
  if (!(isLastStep && stored.length === 0) && !deepEqual(stored, conditions)) {
    const next = { ...namespace, status: { ...status, phase: 'Terminating', conditions } };
    current = await api
      .update(Namespaces, next, { subresource: 'status' })
      .catch((error: unknown) => {
        if (isLastStep && hasReason(error, 'Conflict')) return namespace;
        throw error;
      });
    for (const { message } of blockers.filter(({ type }) => type.endsWith('Failure'))) {
      logger.warn({ namespace: metadata.name, error: message }, 'Cannot empty a namespace');
    }
  }
  if (!isNothingLeft(remaining)) return;
  explain(awaited.length === 0 ? 'It is empty, so it may go.' : waitingFor(awaited));
  if (spec?.finalizers?.includes(FINALIZER)) await finalize(api, current, others);
}

function reportWaits(
  namespace: string,
  { contents, undiscovered }: Remaining,
  reportWait: Pass['reportWait'],
): void {
  for (const { kind, objects } of contents) {
    reportWait(kind.view, () => objects.names.map((name) => ({ metadata: { namespace, name } })));
  }
  reportWait(APIServices, () =>
    undiscovered.map(({ group, version }) => ({ metadata: { name: `${version}.${group}` } })),
  );
}

/**
 * The role allows only a PUT, which would undo any change that it has not seen. That does no harm
 * if the write also ends the namespace, so then a conflict and a live read make the uid enough.
 */
async function finalize(api: Pass['api'], namespace: Namespace, others: string[]): Promise<void> {
  const spec = { finalizers: others };
  const put = (object: Namespace): Promise<unknown> =>
    api.update(Namespaces, { ...object, spec }, { subresource: 'finalize' });
  try {
    await put(namespace);
  } catch (error) {
    if (!hasReason(error, 'Conflict') || others.length > 0) throw error;
    const live = await api.get(Namespaces, namespace.metadata);
    if (live?.metadata.uid !== namespace.metadata.uid) throw error;
    if (live.metadata.finalizers?.length || !deepEqual(live.spec, namespace.spec)) throw error;
    await put({ ...live, metadata: { ...live.metadata, resourceVersion: '' } });
  }
}

/** Whether its content is still ours to delete. With no finalizer in its spec, nothing waits for that. */
export function awaitsEmptying({ spec }: Namespace): boolean {
  return Boolean(spec?.finalizers?.length);
}

export function waitingFor(finalizers: readonly string[]): string {
  return `It waits only for finalizers that other controllers remove: ${finalizers.join(', ')}.`;
}
