import { claimKeysOf, ClaimingPods, type ClaimingPod } from '@kcm/claim-consumers';
import {
  DeviceClasses,
  DeviceTaintRules,
  indexed,
  isAbsent,
  isFinished,
  isTerminating,
  messageOf,
  Pods,
  referenced,
  ResourceSlices,
  type Metrics,
  type ReconcileContext,
} from '@kcm/core';
import { evict, EvictedPods } from '@kcm/eviction';
import {
  AllocatedClaims,
  byAllocatedPool,
  byAllocatedScope,
  byPool,
  byScope,
  poolKey,
  scopesOf,
} from './devices.js';
import { firstDueTaint, type DueTaint, type Evaluate, type TaintSources } from './due-taints.js';

export const related = {
  claims: referenced(indexed(AllocatedClaims, byAllocatedPool, byAllocatedScope), claimKeysOf),
};
export const watches = {
  slices: indexed(ResourceSlices, byPool),
  rules: indexed(DeviceTaintRules, byScope),
  classes: DeviceClasses,
};

export interface State {
  readonly evaluate: Evaluate;
  readonly deletions: ReturnType<Metrics['counter']>;
  readonly lateness: ReturnType<Metrics['histogram']>;
}

type Context = ReconcileContext<{
  for: typeof ClaimingPods;
  related: typeof related;
  watches: typeof watches;
  state: State;
  memory: { isPending: boolean };
}>;

const EVENT = 'DeviceTaintManagerEviction';
const DISRUPTION = {
  reason: 'DeletionByDeviceTaintManager',
  message: 'Device Taint manager: deleting due to NoExecute taint',
};
/** How soon to look again when a live read contradicts the caches. */
const RECHECK_MS = 5000;
/** Taints are dated by the wall clock, which may be set while we wait. */
const LONGEST_WAIT_MS = 3_600_000;

export async function reconcile(pod: ClaimingPod, context: Context): Promise<void> {
  const { related, state, memory, events, explain, defer, requeueAfter, now } = context;
  if (!pod.spec?.nodeName || isFinished(pod) || isTerminating(pod)) return;
  const due = await firstDueTaint(pod, related.claims, cachedSources(context), state.evaluate);
  if (!due && memory.isPending) events.normal(Pods, pod, EVENT, 'Cancelling deletion');
  memory.isPending = due !== undefined;
  if (!due) return;

  explain(describe(due, now));
  if (due.dueAt > now && defer(Math.min(due.dueAt - now, LONGEST_WAIT_MS))) return;
  if (await isConfirmed(pod, due, context)) {
    await evictPod(pod, due, context);
  } else {
    explain('A live read shows that the taint or the claim has changed, so it stays.');
    requeueAfter(RECHECK_MS);
  }
}

function cachedSources({ caches: { slices, rules, classes } }: Context): TaintSources {
  return {
    poolOf: ({ driver, pool }) => slices.by(byPool, poolKey(driver, pool)),
    rulesFor: (allocation) => scopesOf(allocation).flatMap((scope) => rules.by(byScope, scope)),
    classNamed: (name) => classes.get({ name }),
  };
}

function describe({ taint, allocation, claim, rule, dueAt }: DueTaint, now: number): string {
  const device = `${poolKey(allocation.driver, allocation.pool)}/${allocation.device}`;
  const origin = rule ? `the rule ${rule.metadata.name}` : 'its driver';
  const left = dueAt > now ? `for ${String(Math.ceil((dueAt - now) / 1000))} s more` : 'no longer';
  return `The device ${device} of its claim ${claim.metadata.name} has the taint ${taint.key}:NoExecute from ${origin}. It may stay ${left}.`;
}

/** Decides again from live reads of everything that the eviction rests on. */
async function isConfirmed(pod: ClaimingPod, due: DueTaint, context: Context): Promise<boolean> {
  const { api, state, now } = context;
  const className = due.rule?.spec.deviceSelector?.deviceClassName;
  const [claim, slice, rule, deviceClass] = await Promise.all([
    api.get(AllocatedClaims, due.claim.metadata),
    api.get(ResourceSlices, due.slice.metadata),
    due.rule && api.get(DeviceTaintRules, due.rule.metadata),
    className ? api.get(DeviceClasses, { name: className }) : undefined,
  ]);
  if (!claim || !slice) return false;
  const sources: TaintSources = {
    poolOf: ({ driver, pool }) => (byPool(slice).includes(poolKey(driver, pool)) ? [slice] : []),
    rulesFor: () => (rule ? [rule] : []),
    classNamed: (name) => (name === className ? deviceClass : undefined),
  };
  const live = await firstDueTaint(pod, [claim], sources, state.evaluate);
  return live !== undefined && live.dueAt <= Math.max(now, due.dueAt);
}

async function evictPod(pod: ClaimingPod, { dueAt }: DueTaint, context: Context): Promise<void> {
  const { api, events, state, clock } = context;
  const live = await api.get(EvictedPods, pod.metadata);
  if (live?.metadata.uid !== pod.metadata.uid) return;
  try {
    if (!(await evict(live, DISRUPTION, context))) return;
  } catch (error) {
    if (isAbsent(error, pod.metadata.name)) return;
    events.warning(Pods, pod, 'FailedEviction', `Cannot evict the pod: ${messageOf(error)}`);
    throw error;
  }
  events.normal(Pods, pod, EVENT, 'Marking for deletion');
  state.deletions.inc();
  state.lateness.observe(Math.max(0, clock.now() - dueAt) / 1000);
}
