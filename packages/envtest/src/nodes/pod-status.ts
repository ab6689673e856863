import { conditionOf } from '@kcm/core';
import { NODE_ADDRESS } from './node-object.js';
import type { SimulatedPod } from './views.js';

/** Marks an unreadiness as ours to end. Any other was set by a test, and stays. */
export const NOT_READY_YET = 'the simulated node has not made it ready yet';

export function isAwaitingReadiness(pod: SimulatedPod): boolean {
  const ready = conditionOf(pod, 'Ready');
  return ready?.status === 'False' && ready.message === NOT_READY_YET;
}

export function areGatesOpen(pod: SimulatedPod): boolean {
  const gates = pod.spec?.readinessGates ?? [];
  return gates.every(({ conditionType }) => conditionOf(pod, conditionType)?.status === 'True');
}

/** The addresses of the pod that starts `serial`th. They are data, and nothing listens there. */
export function addressesOf(serial: number): [string, string] {
  const host = 1 + (serial % 250);
  const subnet = Math.floor(serial / 250);
  return [
    `10.${128 + ((subnet >> 8) % 128)}.${subnet % 256}.${host}`,
    `fd00:128::${(1 + (subnet % 0x8000)).toString(16)}:${host.toString(16)}`,
  ];
}

/** A strategic patch of the status that starts a pod. */
export function startedStatus(
  pod: SimulatedPod,
  { addresses, ready, time }: { addresses: readonly string[]; ready: boolean; time: string },
): object {
  const { conditions, ...containers } = readinessStatus(pod, ready, time);
  const passed = ['PodScheduled', 'PodReadyToStartContainers', 'Initialized']
    .filter((type) => conditionOf(pod, type)?.status !== 'True')
    .map((type) => ({ type, status: 'True', lastTransitionTime: time }));
  return {
    phase: 'Running',
    startTime: time,
    hostIP: NODE_ADDRESS,
    podIP: addresses[0],
    podIPs: addresses.map((ip) => ({ ip })),
    conditions: [...passed, ...conditions],
    ...containers,
  };
}

/** The part of a container's status that outlasts its state. */
export function identityOf(
  pod: SimulatedPod,
  { name, image }: { name: string; image?: string },
): { name: string; image?: string; imageID: string; restartCount: number; lastState?: object } {
  const before = pod.status?.containerStatuses?.find((one) => one.name === name);
  const { restartCount = 0, lastState } = before ?? {};
  return { name, image, imageID: '', restartCount, lastState };
}

/** A strategic patch of the status that makes a running pod ready, or not yet. */
export function readinessStatus(
  pod: SimulatedPod,
  ready: boolean,
  time: string,
): { conditions: object[]; containerStatuses?: object[]; initContainerStatuses?: object[] } {
  const { spec, status } = pod;
  const startedAt = status?.startTime ?? time;
  const running = { ready, started: true, state: { running: { startedAt } } };
  const terminated = { exitCode: 0, reason: 'Completed', startedAt, finishedAt: startedAt };
  const completed = { ready: true, started: false, state: { terminated } };
  return {
    conditions: ['ContainersReady', 'Ready'].map((type) => ({
      type,
      status: ready ? 'True' : 'False',
      reason: ready ? null : 'ContainersNotReady',
      message: ready ? null : NOT_READY_YET,
      lastTransitionTime: time,
    })),
    containerStatuses: spec?.containers.map((one) => ({ ...identityOf(pod, one), ...running })),
    initContainerStatuses: spec?.initContainers?.map((one) => ({
      ...identityOf(pod, one),
      ...(one.restartPolicy === 'Always' ? running : completed),
    })),
  };
}
