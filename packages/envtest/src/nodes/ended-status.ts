import { own } from '@kcm/core';
import type { ExitCodes } from './behaviours.js';
import { NODE_ADDRESS } from './node-object.js';
import { identityOf, NOT_READY_YET, readinessStatus } from './pod-status.js';
import type { SimulatedPod } from './views.js';

/** Like `NOT_READY_YET`, it marks a state as ours to end. */
export const WAITING = 'the simulated node keeps its containers waiting';

function unready(time: string, reason: string, message: string | null): object[] {
  return ['ContainersReady', 'Ready'].map((type) => ({
    type,
    status: 'False',
    reason,
    message,
    lastTransitionTime: time,
  }));
}

/** A strategic patch of the status of a pod whose containers cannot start. */
export function waitingStatus(pod: SimulatedPod, reason: string, time: string): object {
  const { containers, initContainers } = pod.spec ?? {};
  const waiting = (container: { name: string }, isNext: boolean): object => ({
    ...identityOf(pod, container),
    ready: false,
    started: false,
    state: { waiting: { reason: isNext ? reason : 'PodInitializing' } },
  });
  return {
    startTime: time,
    hostIP: NODE_ADDRESS,
    conditions: [
      { type: 'Initialized', status: initContainers ? 'False' : 'True', lastTransitionTime: time },
      ...unready(time, 'ContainersNotReady', WAITING),
    ],
    initContainerStatuses: initContainers?.map((one, index) => waiting(one, index === 0)),
    containerStatuses: containers?.map((one) => waiting(one, !initContainers)),
  };
}

export function rejectedStatus(reason: string, time: string): object {
  return { phase: 'Failed', reason, message: `Pod was rejected: ${reason}`, startTime: time };
}

export function isCrashing(pod: SimulatedPod): boolean {
  const statuses = pod.status?.containerStatuses ?? [];
  return statuses.some(({ state }) => state?.waiting?.reason === 'CrashLoopBackOff');
}

interface Exit {
  readonly exitCode: ExitCodes;
  /** Added to the count of each container that is restarted. */
  readonly restarts?: number;
  /** Nothing is restarted in a pod that is being deleted. */
  readonly isFinal?: boolean;
}

/** A strategic patch of the status of a pod whose containers have exited. */
export function exitedStatus(pod: SimulatedPod, exit: Exit, time: string): object {
  const { exitCode: codes, restarts = 1, isFinal } = exit;
  const policy = isFinal ? 'Never' : pod.spec?.restartPolicy;
  const codeOf = (name: string): number =>
    typeof codes === 'number' ? codes : (own(codes, name) ?? 0);
  const isRestarted = (code: number): boolean =>
    policy === 'Always' || (policy === 'OnFailure' && code !== 0);
  const ended = (container: { name: string }, exitCode: number, isAgain: boolean): object => {
    const identity = identityOf(pod, container);
    const reason = exitCode === 0 ? 'Completed' : 'Error';
    const startedAt = pod.status?.startTime ?? time;
    const state = { terminated: { exitCode, reason, startedAt, finishedAt: time } };
    const again = {
      restartCount: identity.restartCount + restarts,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: state,
    };
    return { ...identity, ready: false, started: false, ...(isAgain ? again : { state }) };
  };

  const containers = pod.spec?.containers ?? [];
  const exitCodes = containers.map(({ name }) => codeOf(name));
  const containerStatuses = containers.map((one) =>
    ended(one, codeOf(one.name), isRestarted(codeOf(one.name))),
  );
  if (exitCodes.some(isRestarted)) {
    const conditions = unready(time, 'ContainersNotReady', NOT_READY_YET);
    return { ...readinessStatus(pod, false, time), conditions, containerStatuses };
  }
  const hasFailed = exitCodes.some((code) => code !== 0);
  return {
    phase: hasFailed ? 'Failed' : 'Succeeded',
    conditions: unready(time, hasFailed ? 'PodFailed' : 'PodCompleted', null),
    containerStatuses,
    initContainerStatuses: pod.spec?.initContainers?.map((one) => ended(one, 0, false)),
  };
}
