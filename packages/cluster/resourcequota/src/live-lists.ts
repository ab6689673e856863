import { loggable, ResourceQuotas, type KubeObject, type ResourceQuota } from '@kcm/core';
import { Amounts } from './amounts.js';
import type { Context } from './context.js';
import type { Tally } from './tally.js';

export const FAILING_POLL_MS = 5000;
const LIST_TIMEOUT_MS = 10_000;
/** Without a usage the apiserver refuses the whole kind. */
const FIRST_LIST_PATIENCE_MS = 60_000;

/** See `Usage.unseen`. A list that fails costs only its kind. */
export async function unseenIn(
  tally: Tally,
  quota: ResourceQuota,
  context: Context,
): Promise<Amounts | undefined> {
  const { now, memory, explain, events } = context;
  const { view } = tally;
  const unseen = new Amounts(memory.amounts);
  try {
    await scan(tally, quota, context, (object) => {
      unseen.addAll(tally.uncounted(object, now));
    });
    explain(`A live list of ${view.id} has shown which of its charges were never used.`);
    return unseen;
  } catch (error) {
    const message = `Its charges for ${view.id} stay, since they cannot be checked: ${loggable(error)}`;
    explain(message);
    events.warning(ResourceQuotas, quota, 'UsageUnknown', message);
    return undefined;
  }
}

/** The objects that a live list has and the tally lacks, or `undefined` to try again. In the end the cache must do. */
export async function missedBy(
  tally: Tally,
  quota: ResourceQuota,
  context: Context,
): Promise<KubeObject[] | undefined> {
  const { now, explain, hasWaited, requeueAfter } = context;
  const missed: KubeObject[] = [];
  try {
    await scan(tally, quota, context, (object) => {
      if (tally.lacks(object, now)) missed.push(object);
    });
  } catch (error) {
    explain(`Its first usage of ${tally.view.id} cannot be checked: ${loggable(error)}`);
    if (hasWaited('first usage', FIRST_LIST_PATIENCE_MS)) return missed;
    requeueAfter(FAILING_POLL_MS);
    return undefined;
  }
  return missed;
}

async function scan(
  { view }: Tally,
  { metadata: { namespace } }: ResourceQuota,
  { api }: Context,
  visit: (object: KubeObject) => void,
): Promise<void> {
  await api.scan(view, { namespace, timeoutMs: LIST_TIMEOUT_MS }, (object) => {
    if (object.metadata.namespace === namespace) visit(object);
  });
}
