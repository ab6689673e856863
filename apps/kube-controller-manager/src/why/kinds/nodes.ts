import {
  controllerOf,
  counted,
  DaemonSets,
  inParallel,
  isFinished,
  isReady,
  isTerminating,
  matchesSelector,
  PodDisruptionBudgets,
  Pods,
  type PodDisruptionBudget,
} from '@kcm/core';
import { dueWork, essentialWrites } from '../due-work.js';
import { examiner, pointersTo, type Context } from '../examiner.js';
import { findingOf, type Diagnosis, type Finding } from '../finding.js';
import { UNREAD } from '../reads.js';
import { sentence } from '../wording.js';
import { ExaminedNodes, illnessOf } from './node-health.js';
import { ExaminedPods, type ExaminedPod } from './pods.js';

/** A drain begins by cordoning its node, so a cordoned one is taken to be draining. */
export const nodes = examiner(ExaminedNodes, async (node, context) => {
  const illness = illnessOf(node, context);
  if (!node.spec?.unschedulable)
    return illness ?? { state: 'settled', says: ['It is ready, and not cordoned.'] };
  const fieldSelector = `spec.nodeName=${node.metadata.name}`;
  const all = await context.reads.select(ExaminedPods, { fieldSelector });
  if (all === UNREAD)
    return (
      illness ?? { state: 'unknown', says: ['It is cordoned, and its pods cannot be listed.'] }
    );
  const left = all.filter(mustLeave);
  if (left.length === 0)
    return illness ?? { state: 'settled', says: ['It is cordoned and drained.'] };
  const says = [
    `It is cordoned, and ${counted(left.length, 'pod has', 'pods have')} yet to leave.`,
  ];
  const causes = (await inParallel(left, (pod) => obstacleTo(pod, context))).flat();
  if (illness) return { ...illness, says: [...says, ...illness.says], causes };
  if (causes.length > 0) return { state: 'waiting', says, causes };
  const kubectl = ['drain', node.metadata.name, '--ignore-daemonsets'];
  return {
    state: 'waiting',
    says,
    next: { advice: 'No budget stands in the way of a drain', kubectl },
  };
});

export const budgets = examiner(PodDisruptionBudgets, async (budget, context) => {
  const opinion = await context.ask('disruption');
  const says = opinion.notes.map(sentence);
  const due = dueWork(budget, essentialWrites(opinion), context);
  if (due) return { ...due, says: [...says, ...due.says] };
  const { disruptionsAllowed, expectedPods, conditions } = budget.status ?? {};
  const hasFailed = conditions?.some(({ reason }) => reason === 'SyncFailed');
  if (says.length === 0) says.push(`It allows ${counted(disruptionsAllowed ?? 0, 'eviction')}.`);
  if (disruptionsAllowed || (expectedPods === 0 && !hasFailed)) return { state: 'settled', says };
  if (opinion.isWaiting)
    return { state: 'waiting', says, causes: await context.follow(opinion.awaited) };
  const advice = 'Add a replica to the workload, or relax the budget';
  return { state: 'stuck', says, next: hasFailed ? undefined : { advice } };
});

function mustLeave(pod: ExaminedPod): boolean {
  const isStatic = Object.keys(pod.metadata.annotations ?? {}).length > 0;
  return (
    !isStatic &&
    controllerOf(pod)?.kind !== DaemonSets.kind &&
    (!isFinished(pod) || isTerminating(pod))
  );
}

async function obstacleTo(pod: ExaminedPod, context: Context): Promise<Finding[]> {
  if (isTerminating(pod)) return context.follow(pointersTo(Pods, [pod]));
  const diagnosis = (await refusedEviction(pod, context)) ?? (controllerOf(pod) ? undefined : BARE);
  return diagnosis ? [findingOf(Pods, pod.metadata, diagnosis)] : [];
}

const BARE: Diagnosis = {
  state: 'stuck',
  says: ['No controller would replace it, so a drain leaves it alone.'],
  next: { advice: 'Move it yourself, or drain with --force and lose it' },
};

/** The apiserver judges an eviction by the stored status of the pod's budget. */
async function refusedEviction(pod: ExaminedPod, context: Context): Promise<Diagnosis | undefined> {
  if (pod.status?.phase === 'Pending') return undefined;
  const all = await context.reads.list(PodDisruptionBudgets, pod.metadata.namespace);
  if (all === UNREAD) return { state: 'unknown', says: ['Its budgets cannot be read.'] };
  const [budget, ...others] = all.filter(
    ({ spec }) => spec?.selector && matchesSelector(spec.selector, pod.metadata.labels),
  );
  if (!budget) return undefined;
  if (others.length > 0) {
    const names = [budget, ...others].map(({ metadata }) => metadata.name).join(' and ');
    const says = [`The budgets ${names} cover it, and a pod with more than one cannot be evicted.`];
    return {
      state: 'stuck',
      says,
      next: { advice: 'Narrow their selectors, or delete all but one' },
    };
  }
  if (allowsEviction(budget, pod)) return undefined;
  const causes = await context.follow(pointersTo(PodDisruptionBudgets, [budget]));
  return {
    state: 'waiting',
    says: [`The budget ${budget.metadata.name} forbids its eviction.`],
    causes,
  };
}

function allowsEviction({ spec, status }: PodDisruptionBudget, pod: ExaminedPod): boolean {
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  if (disruptionsAllowed > 0) return true;
  const isMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return !isReady(pod) && (isMet || spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow');
}
