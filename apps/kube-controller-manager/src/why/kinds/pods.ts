import {
  conditionOf,
  isReady,
  PersistentVolumeClaims,
  Pods,
  type ObjectOf,
  type Opinion,
} from '@kcm/core';
import { examiner, type Context } from '../examiner.js';
import type { Diagnosis } from '../finding.js';
import type { Report } from '../reads.js';
import { quoting, roughly } from '../wording.js';
import { containerTrouble, logsOf } from './containers.js';
import { troubledNode } from './node-health.js';
import { unattachedClaims } from './volumes.js';

const SCHEDULING_MS = 30_000;
const STARTING_MS = 300_000;
/** A probe may well fail once or twice while its program starts. */
const FAILED_PROBES = 3;
const SETUP_FAILURES = [
  'FailedAttachVolume',
  'FailedMount',
  'FailedMapVolume',
  'FailedCreatePodSandBox',
  'NetworkNotReady',
];
/** The kubelet turns to images only once the volumes and the sandbox are there. */
const AFTER_SETUP = ['Pulling', 'Pulled'];

const SCHEDULING_ADVICE = [
  [/Insufficient|Too many pods/, 'Lower its requests, or add a node that has room'],
  [/didn't match Pod's node affinity/, 'Correct its nodeSelector or affinity, or label a node'],
  [/anti-affinity|topology spread/, 'Add a node in another domain, or relax its spreading'],
  [/untolerated taint/, 'Give it a toleration, or add a node without the taint'],
] as const;

export const ExaminedPods = Pods.select(
  'metadata.creationTimestamp',
  'metadata.deletionGracePeriodSeconds',
  'metadata.labels',
  'metadata.annotations[kubernetes.io/config.mirror]',
  'spec.nodeName',
  'spec.schedulerName',
  'spec.schedulingGates',
  'spec.readinessGates',
  'spec.volumes.name',
  'spec.volumes.persistentVolumeClaim.claimName',
  'spec.volumes.ephemeral.volumeClaimTemplate.spec.volumeMode',
  'status.phase',
  'status.reason',
  'status.message',
  'status.podIP',
  'status.conditions',
  'status.initContainerStatuses',
  'status.containerStatuses',
);
export type ExaminedPod = ObjectOf<typeof ExaminedPods>;

/** No controller here runs a pod, so this reads what the scheduler and the kubelet have reported. */
export const pods = examiner(ExaminedPods, async (pod, context) => {
  const { phase, reason, message } = pod.status ?? {};
  if (phase === 'Succeeded') return { state: 'settled', says: ['It has succeeded.'] };
  if (phase === 'Failed') {
    const own = { says: [quoting(`It has failed${reason ? ` (${reason})` : ''}`, message)] };
    const found = reason
      ? { ...own, trouble: reason }
      : (containerTrouble(pod, [], context) ?? own);
    return { ...found, state: 'stuck' };
  }
  if (isReady(pod)) return { state: 'settled', says: ['It is running and ready.'] };
  const nodeName = pod.spec?.nodeName;
  if (!nodeName) return unscheduled(pod, context);

  const [node, events] = await Promise.all([
    troubledNode(nodeName, context),
    context.reads.events(pod),
  ]);
  // What a node last said of its pods is out of date once it has gone silent.
  if (node) return { state: 'stuck', says: ['Its node is not working.'], causes: [node] };
  const warnings = events.filter(({ isWarning }) => isWarning);
  return (
    containerTrouble(pod, warnings, context) ??
    (phase === 'Running' ? unready(pod, warnings, context) : starting(pod, events, context))
  );
});

async function unscheduled(pod: ExaminedPod, context: Context): Promise<Diagnosis> {
  const gates = pod.spec?.schedulingGates?.map(({ name }) => name) ?? [];
  if (gates.length > 0) {
    return {
      state: 'waiting',
      says: [`It is held by the scheduling gate ${gates.join(' and ')}.`],
    };
  }
  const causes = await context.follow(claimsOf(pod));
  const { status, message = '' } = conditionOf(pod, 'PodScheduled') ?? {};
  if (status === 'False') {
    // The scheduler adds what came of trying to make room, which only repeats the count of nodes.
    const reason = message.replace(
      /(?<=\.) (no new claims to deallocate, |preemption: |not found$).*/s,
      '',
    );
    const advice = SCHEDULING_ADVICE.find(([pattern]) => pattern.test(reason))?.[1];
    const says = [quoting('It cannot be scheduled', reason)];
    // A claim that waits for its first pod waits for this one.
    const faults = causes.filter(({ state }) => state === 'stuck' || /claim|volume/i.test(reason));
    return { state: 'stuck', says, causes: faults, next: advice && { advice } };
  }
  const scheduler = pod.spec?.schedulerName ?? 'default-scheduler';
  if (context.sinceMs(pod.metadata.creationTimestamp) < SCHEDULING_MS)
    return { state: 'waiting', says: [`It waits to be scheduled by ${scheduler}.`], causes };
  const says = [`The scheduler ${scheduler} has neither placed it nor said why not.`];
  const isExplained = causes.some(({ state }) => state !== 'settled');
  const next = isExplained ? undefined : { advice: 'Check that a scheduler of that name runs' };
  return { state: 'stuck', says, causes, next };
}

async function starting(
  pod: ExaminedPod,
  events: readonly Report[],
  context: Context,
): Promise<Diagnosis> {
  const state = byAge(pod.metadata.creationTimestamp, context);
  // Sidecars that started before it run too.
  const init = pod.status?.initContainerStatuses?.findLast(
    (one) => one.state?.running && !one.ready,
  );
  if (init) {
    const next = logsOf(pod, init.name);
    return { state, says: [`Its init container ${init.name} is still running.`], next };
  }
  const setUpAt = events.find(({ reason }) => AFTER_SETUP.includes(reason))?.at ?? -Infinity;
  const failure = events.find(({ reason, at }) => SETUP_FAILURES.includes(reason) && at > setUpAt);
  const causes = await unattachedClaims(pod, claimsOf(pod), context);
  if (causes.length > 0)
    return { state: failure ? 'stuck' : state, says: ['It waits for its volume.'], causes };
  if (!failure) return { state, says: ['Its node has yet to start its containers.'] };
  const says = [quoting('Its node cannot start it', failure.message)];
  return { state: 'stuck', says, trouble: troubleIn(failure, pod) };
}

function unready(pod: ExaminedPod, warnings: readonly Report[], context: Context): Diagnosis {
  const since = conditionOf(pod, 'Ready')?.lastTransitionTime;
  const state = byAge(since, context);
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  // A pod that runs to an end is never ready again once one of its containers has.
  const ended = containerStatuses.find((one) => one.state?.terminated);
  const running = containerStatuses.find((one) => one.state?.running);
  if (ended && running) {
    const says = [`Its container ${ended.name} has finished, and ${running.name} still runs.`];
    return { state: 'waiting', says };
  }
  const container = [...containerStatuses, ...initContainerStatuses].find(({ ready }) => !ready);
  if (container) {
    const lead = `Its container ${container.name} is not ready`;
    const next = logsOf(pod, container.name);
    const probe = warnings.find(({ reason }) => reason === 'Unhealthy');
    if (!probe)
      return { state, says: [`${lead} yet.`], next: state === 'stuck' ? next : undefined };
    const says = [quoting(lead, probe.message)];
    const trouble = troubleIn(probe, pod);
    return { state: probe.count >= FAILED_PROBES ? 'stuck' : state, says, next, trouble };
  }
  const gate = pod.spec?.readinessGates?.find(
    ({ conditionType }) => conditionOf(pod, conditionType)?.status !== 'True',
  );
  if (gate) {
    const { message } = conditionOf(pod, gate.conditionType) ?? {};
    return {
      state,
      says: [quoting(`It waits for its readiness gate ${gate.conditionType}`, message)],
    };
  }
  // The node controller marks a pod, but not its containers, when it stops hearing from the node.
  const lead = `It was marked not ready ${roughly(context.sinceMs(since))} ago`;
  const says = [`${lead}, as happens when its node ${pod.spec?.nodeName ?? ''} stops reporting.`];
  return { state: 'stuck', says, trouble: `silent ${pod.spec?.nodeName ?? ''}` };
}

function claimsOf({ metadata: { namespace, name: pod }, spec }: ExaminedPod): Opinion['awaited'] {
  return (spec?.volumes ?? []).flatMap((volume) => {
    const name = volume.ephemeral
      ? `${pod}-${volume.name}`
      : volume.persistentVolumeClaim?.claimName;
    return name ? { resource: PersistentVolumeClaims, at: { namespace, name } } : [];
  });
}

function byAge(since: string | undefined, { sinceMs }: Context): 'waiting' | 'stuck' {
  return sinceMs(since) < STARTING_MS ? 'waiting' : 'stuck';
}

/** An event's message, less what tells one pod from another. */
function troubleIn({ message }: Report, { metadata, status }: ExaminedPod): string {
  const own = [metadata.name, metadata.uid, status?.podIP ?? metadata.uid];
  return own
    .reduce((text, word) => text.replaceAll(word, ''), message)
    .replace(/\b[\da-f]{64}\b/g, '');
}
