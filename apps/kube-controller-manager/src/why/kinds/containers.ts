import { counted, type Model } from '@kcm/core';
import type { Context } from '../examiner.js';
import type { Diagnosis, NextStep } from '../finding.js';
import type { Report } from '../reads.js';
import { quoting } from '../wording.js';
import type { ExaminedPod } from './pods.js';

type Container = Model<'V1ContainerStatus'>;

const PULL_FAILURES = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull'];
const ON_ITS_WAY = ['ContainerCreating', 'PodInitializing'];
/** The kubelet forgets a container's back-off once it has run for this long. */
const RECOVERED_MS = 600_000;

/** The first container that cannot start or keeps ending, in the order in which they run. */
export function containerTrouble(
  pod: ExaminedPod,
  warnings: readonly Report[],
  { sinceMs }: Pick<Context, 'sinceMs'>,
): Diagnosis | undefined {
  const { initContainerStatuses = [], containerStatuses = [], phase } = pod.status ?? {};
  const hasRecovered = ({ state }: Container): boolean =>
    state?.running?.startedAt !== undefined && sinceMs(state.running.startedAt) >= RECOVERED_MS;
  const troublesOf = (containers: readonly Container[], role: string) =>
    containers
      .filter((one) => !hasRecovered(one))
      .map((one) => troubleOf(one, role, pod, warnings));
  const init = troublesOf(initContainerStatuses, 'init container');
  const main = troublesOf(containerStatuses, 'container');
  // When a pod fails, the kubelet kills the sidecars that started before the container at fault.
  return (phase === 'Failed' ? [...main, ...init.toReversed()] : [...init, ...main]).find(Boolean);
}

export function logsOf({ metadata }: ExaminedPod, container: string, ...flags: string[]): NextStep {
  const kubectl = [
    'logs',
    metadata.name,
    '-n',
    metadata.namespace ?? '',
    '-c',
    container,
    ...flags,
  ];
  return { advice: 'Read its log', kubectl };
}

function troubleOf(
  container: Container,
  role: string,
  pod: ExaminedPod,
  warnings: readonly Report[],
): Diagnosis | undefined {
  const { name, image, state, lastState, restartCount, ready } = container;
  const { reason, message } = state?.waiting ?? {};
  if (reason && PULL_FAILURES.includes(reason)) {
    // Between tries the status only says that it is backing off, and an event has the registry's answer.
    const failure = warnings.find((one) =>
      one.message.startsWith(`Failed to pull image "${image}"`),
    );
    const answer = (failure?.message ?? message)?.replace(
      /^(Failed to pull|Back-off pulling) image "[^"]*"(: )?/,
      '',
    );
    return {
      state: 'stuck',
      says: [quoting(`The image ${image} cannot be pulled`, answer)],
      next: { advice: "Check the image's name and tag, and the pod's imagePullSecrets" },
      trouble: `pull ${image}`,
    };
  }
  if (reason && reason !== 'CrashLoopBackOff' && !ON_ITS_WAY.includes(reason)) {
    return {
      state: 'stuck',
      says: [quoting(`Its ${role} ${name} cannot start`, message ?? reason)],
    };
  }
  // Between two back-offs it runs for a moment.
  const isLooping = !ready && (reason === 'CrashLoopBackOff' || restartCount > 1);
  const end = state?.terminated ?? (isLooping ? lastState?.terminated : undefined);
  if (!end || (end.exitCode === 0 && (!isLooping || pod.status?.phase === 'Failed')))
    return undefined;
  return exit(container, end, `Its ${role} ${name}`, pod, warnings);
}

function exit(
  { name, restartCount, state }: Container,
  { exitCode, reason, message }: Model<'V1ContainerStateTerminated'>,
  subject: string,
  pod: ExaminedPod,
  warnings: readonly Report[],
): Diagnosis {
  const restarts = restartCount > 0 ? `, and has restarted ${counted(restartCount, 'time')}` : '';
  const common = { state: 'stuck', trouble: `exit ${name} ${exitCode} ${reason ?? ''}` } as const;
  if (reason === 'OOMKilled') {
    const next = { advice: 'Raise its memory limit, or have it use less' };
    return { ...common, says: [`${subject} ran out of memory${restarts}.`], next };
  }
  const verb = restartCount > 0 ? 'keeps exiting' : 'exited';
  const probe = warnings.find((one) => /^(Liveness|Startup) probe/.test(one.message));
  return {
    ...common,
    says: [
      quoting(`${subject} ${verb} with code ${exitCode}${restarts}`, message),
      ...(probe ? [quoting('A probe may be what ends it', probe.message)] : []),
    ],
    next: state?.terminated ? logsOf(pod, name) : logsOf(pod, name, '--previous'),
  };
}
