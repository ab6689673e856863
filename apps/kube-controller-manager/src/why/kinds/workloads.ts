import {
  counted,
  CronJobs,
  DaemonSets,
  Deployments,
  endOfJob,
  isFinished,
  isTerminating,
  Jobs,
  Namespaces,
  Pods,
  ReplicaSets,
  ReplicationControllers,
  StatefulSets,
  type KubeObject,
  type Opinion,
} from '@kcm/core';
import { dueWork, earlyDeletes, essentialWrites } from '../due-work.js';
import { examiner, pointersTo, type Consulted, type Context } from '../examiner.js';
import type { Diagnosis, Finding, NextStep } from '../finding.js';
import { UNREAD } from '../reads.js';
import { refusalOf } from '../refusals.js';
import { argumentsFor, quoting, sentence } from '../wording.js';
import { ExaminedPods } from './pods.js';

const NamespaceStates = Namespaces.select();
const ExaminedSets = ReplicaSets.select('spec.replicas', 'status.conditions');
const ExaminedDaemonSets = DaemonSets.select(
  'metadata.generation',
  'spec.updateStrategy.type',
  'status',
);
const ExaminedJobs = Jobs.select('spec.suspend', 'status.conditions');

/** By the reason of the event that the controller would write. */
const ADVICE = new Map([
  ['MissSchedule', 'Raise spec.startingDeadlineSeconds, so that a late run may still start'],
  ['UnparseableSchedule', 'Correct spec.schedule'],
  ['InvalidSchedule', 'Correct spec.schedule'],
  ['UnknownTimeZone', 'Correct spec.timeZone'],
]);

export const workloads = [
  examiner(Deployments.select('spec.paused'), async (deployment, context) => {
    const found = await examineWorkload(deployment, 'deployment', context, async () => {
      // It believes their statuses, which a manager that has stopped no longer keeps true.
      const sets = await context.reads.dependents(ExaminedSets, deployment);
      const active = sets.filter(({ spec }) => spec?.replicas !== 0);
      return pointersTo(ReplicaSets, active);
    });
    const kubectl = ['rollout', 'resume', ...argumentsFor(Deployments, deployment.metadata)];
    const isHeld = deployment.spec?.paused && found.state === 'waiting';
    if (isHeld) return { ...found, next: { advice: 'Resume it', kubectl } };
    // Its further notes repeat what its ReplicaSets say.
    const isRepeating = !found.next && found.causes?.some(({ state }) => state === 'stuck');
    return isRepeating ? { ...found, says: found.says.slice(0, 1) } : found;
  }),

  examiner(ExaminedSets, (set, context) => examineWorkload(set, 'replicaset', context)),

  examiner(ReplicationControllers.select('status.conditions'), (controller, context) =>
    examineWorkload(controller, 'replicationcontroller', context),
  ),

  examiner(StatefulSets.select(), (set, context) => examineWorkload(set, 'statefulset', context)),

  examiner(ExaminedDaemonSets, async (set, context) => {
    const found = await examineWorkload(set, 'daemonset', context);
    // What it says of single nodes, their pods say better.
    const isOfNodes = (note: string): boolean => /^Node |more nodes are waiting/.test(note);
    if (found.state !== 'unknown')
      return {
        ...found,
        says: found.says.filter((one) => !found.causes?.length || !isOfNodes(one)),
      };
    // Its controller needs the nodes, which the view role may not list.
    const { desiredNumberScheduled: wanted = 0, observedGeneration } = set.status ?? {};
    const { numberAvailable: available = 0, updatedNumberScheduled: updated = 0 } =
      set.status ?? {};
    if (observedGeneration !== set.metadata.generation) return found;
    const says = [
      `By its status, ${available} of ${counted(wanted, 'node')} have an available pod, and ${updated} an updated one.`,
    ];
    const isRolling = set.spec?.updateStrategy?.type !== 'OnDelete' && updated < wanted;
    return { ...found, says, state: available < wanted || isRolling ? 'waiting' : 'settled' };
  }),

  examiner(ExaminedJobs, async (job, context) => {
    const end = endOfJob(job);
    if (end?.type === 'Complete') return { state: 'settled', says: ['It has completed.'] };
    const found = await examineWorkload(job, 'job', context);
    if (end) return { ...found, state: 'stuck' };
    if (job.spec?.suspend) return { next: resume(job, context), ...found };
    // One that another controller manages has not ended either.
    return found.state === 'settled' ? { ...found, state: 'waiting' } : found;
  }),

  examiner(CronJobs.select('spec.suspend'), async (cronJob, context) => {
    const found = await examineWorkload(cronJob, 'cronjob', context);
    if (cronJob.spec?.suspend) return { ...found, next: resume(cronJob, context) };
    if (found.state !== 'settled') return found;
    // A run that is under way is as it should be, unless it is stuck.
    const jobs = await context.reads.dependents(ExaminedJobs, cronJob);
    const running = jobs.filter((job) => !endOfJob(job));
    const causes = await context.follow(pointersTo(Jobs, running));
    return { ...found, causes: causes.filter(({ state }) => state === 'stuck') };
  }),
];

/** Asks the workload's controller, and follows whatever that waits for. */
async function examineWorkload(
  object: KubeObject,
  controller: Consulted,
  context: Context,
  alsoFollow?: () => Promise<Opinion['awaited']>,
): Promise<Diagnosis> {
  const [opinion, others = []] = await Promise.all([context.ask(controller), alsoFollow?.()]);
  const { notes, error, isWaiting, events } = opinion;
  if (opinion.unread.length > 0) return withoutController(object, others, context);

  const causes = await context.follow([...opinion.awaited, ...others]);
  const writes = essentialWrites(opinion);
  if (writes.length > 0) {
    const obstacle =
      (await deletedNamespace(object, context)) ??
      (await refusalOf(object, writes, context)) ??
      // A manager that is making pods as fast as it may changes the count in the first note.
      dueWork(object, writes, {
        ...context,
        wasDueBefore: (work) => context.wasDueBefore(`${work} ${notes[0] ?? ''}`),
      });
    // The later notes speak of the writes as if they had been made.
    const says = [...notes.slice(0, 1).map(sentence), ...(obstacle?.says ?? [])];
    return { state: 'waiting', ...obstacle, says, causes };
  }
  const [early] = earlyDeletes(opinion);
  const says = (early ? notes.slice(0, 1) : notes).map(sentence);
  if (early?.name && controller === 'statefulset') {
    const pod = { namespace: early.namespace, name: early.name };
    const due = `${pod.name} is due to be replaced, but Go's manager may first wait for it to be ready.`;
    const next = {
      advice: 'If it stays, delete it',
      kubectl: ['delete', ...argumentsFor(Pods, pod)],
    };
    return { state: 'waiting', says: [...says, due], next, causes };
  }
  if (error) return { state: 'unknown', says: [...says, quoting('Its controller fails', error)] };
  const advice = events.map(({ reason }) => ADVICE.get(reason)).find(Boolean);
  if (advice) return { state: 'stuck', says, causes, next: { advice } };
  return { state: isWaiting ? 'waiting' : 'settled', says, causes };
}

/** What the cluster itself shows, when the controller needs a kind that cannot be read. */
async function withoutController(
  object: KubeObject,
  others: Opinion['awaited'],
  context: Context,
): Promise<Diagnosis> {
  const pods = await context.reads.dependents(ExaminedPods, object);
  const live = pods.filter((pod) => !isFinished(pod));
  const causes: Finding[] = await context.follow([...others, ...pointersTo(ExaminedPods, live)]);
  const refusal = await refusalOf(object, undefined, context);
  return { state: 'unknown', says: ['Its controller cannot be asked.'], ...refusal, causes };
}

async function deletedNamespace(
  { metadata: { namespace: name = '' } }: KubeObject,
  { reads }: Context,
): Promise<Diagnosis | undefined> {
  const namespace = await reads.get(NamespaceStates, { name });
  if (!namespace || namespace === UNREAD || !isTerminating(namespace)) return undefined;
  return { state: 'waiting', says: ['Its namespace is being deleted, and takes nothing new.'] };
}

function resume({ metadata }: KubeObject, { resource }: Context): NextStep {
  const patch = JSON.stringify({ spec: { suspend: false } });
  return {
    advice: 'Resume it',
    kubectl: ['patch', ...argumentsFor(resource, metadata), '-p', patch],
  };
}
