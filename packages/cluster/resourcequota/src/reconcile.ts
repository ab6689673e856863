import { deepEqual, inParallel, hasReason, ResourceQuotas, type ResourceQuota } from '@kcm/core';
import { Amounts } from './amounts.js';
import type { Context } from './context.js';
import { limitsOf } from './limits.js';
import { FAILING_POLL_MS, missedBy, unseenIn } from './live-lists.js';
import type { Tally } from './tally.js';
import { nextUsed, type Usage } from './used.js';

/** Admission charges last, just before the write to etcd. An object that is not stored by then has failed. */
const CHARGE_MS = 5000;
/** A quota and the CRD that it limits are often applied together. */
const UNKNOWN_WARNING_MS = 10_000;

export async function reconcile(quota: ResourceQuota, context: Context): Promise<void> {
  const { memory: charges, api, explain, hasWaited, defer } = context;
  const hard = quota.spec?.hard ?? {};
  const listed = Object.entries(quota.status?.used ?? {});
  const stored = Amounts.largestOf(
    Object.fromEntries(listed.filter(([name]) => Object.hasOwn(hard, name))),
  );
  charges.saw(stored);
  const tallies = await count(quota, context);

  const hasSurplus = ({ limits, total, released }: Tally, beyond = new Amounts()): boolean =>
    limits.names.some((name) => {
      const explained = total.of(name).plus(released.of(name)).plus(beyond.of(name));
      return stored.of(name).compare(explained) > 0;
    });
  const overcharged = tallies.filter((tally) => tally.problems.size === 0 && hasSurplus(tally));
  const isDue = overcharged.length > 0 && hasWaited(charges.wait(), CHARGE_MS);
  if (overcharged.length > 0 && !isDue) {
    const ids = overcharged.map(({ view }) => view.id).join(', ');
    explain(`It is charged for ${ids} that the cache has not shown, which get 5 s to appear.`);
  }
  const toCheck = isDue ? overcharged.filter((tally) => hasSurplus(tally, charges.amounts)) : [];
  const unseen = new Map(
    await inParallel(toCheck, async (one) => [one, await unseenIn(one, quota, context)] as const),
  );

  const isFirst = (name: string): boolean => !Object.hasOwn(quota.status?.used ?? {}, name);
  const missed = await inParallel(
    tallies.filter(({ limits }) => limits.names.some(isFirst)),
    async (one) => [one, await missedBy(one, quota, context)] as const,
  );

  const released = tallies.map((tally) => [tally, new Amounts(tally.released)] as const);
  const used = nextUsed(
    stored,
    tallies.map((tally) => usageOf(tally, unseen.get(tally))),
  );
  // Admission has charged for nothing so far, so a first usage must hold what the cache has yet to show.
  for (const [tally, objects] of missed) {
    if (!objects) for (const name of tally.limits.names.filter(isFirst)) used.delete(name);
    for (const object of objects ?? []) {
      for (const [name, amount] of tally.uncounted(object, context.now))
        if (isFirst(name)) used.add(name, amount);
    }
  }
  const isRight =
    deepEqual(quota.status?.hard ?? {}, hard) && listed.length === used.size && used.equals(stored);
  let isConflict = false;
  try {
    if (!isRight) {
      await api.updateStatus(ResourceQuotas, { ...quota, status: { hard, used: used.toList() } });
    }
    charges.wrote(used);
    if (isDue || overcharged.length === 0) charges.endWait();
    if (isDue) defer(CHARGE_MS);
  } catch (error) {
    isConflict = hasReason(error, 'Conflict');
    // The write may have landed, and would then hide the next charges.
    if (!isConflict) charges.endWait();
    throw error;
  } finally {
    // A release must never be credited twice. One that is never credited is found by the live check.
    if (!isConflict) for (const [tally, amounts] of released) tally.released.subtractAll(amounts);
  }
}

/** The tallies of the kinds that can be counted now. The usage of the others is left as it is. */
async function count(quota: ResourceQuota, context: Context): Promise<Tally[]> {
  const { state, now, requeueAfter } = context;
  const limits = limitsOf(quota);
  const tallies: Tally[] = [];
  state.tallies.keepOnly(quota, limits);
  for (const [id, ofKind] of limits) {
    const status = state.kinds.ensure(id);
    if (status.state !== 'synced') {
      reportUnknown(quota, id, status.reason, context);
      if (status.state === 'failing') requeueAfter(FAILING_POLL_MS);
      continue;
    }
    const tally = await state.tallies.of(quota, status.kind, ofKind);
    const [problem] = tally.problems.values();
    if (problem) reportUnknown(quota, id, problem, context);
    let expiresAt = Infinity;
    for (const { at } of tally.expiries.values()) expiresAt = Math.min(expiresAt, at);
    if (expiresAt < Infinity) requeueAfter(expiresAt - now);
    tallies.push(tally);
  }
  return tallies;
}

function usageOf({ limits: { names }, total, released }: Tally, unseen?: Amounts): Usage {
  return { names, total, released, unseen };
}

function reportUnknown(quota: ResourceQuota, id: string, reason: string, context: Context): void {
  const message = `Its usage of ${id} is unknown: ${reason}`;
  context.explain(message);
  if (context.hasWaited('unknown usage', UNKNOWN_WARNING_MS)) {
    context.events.warning(ResourceQuotas, quota, 'UsageUnknown', message);
  }
}
