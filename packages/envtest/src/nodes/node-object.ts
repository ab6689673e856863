import type { Draft, Labels, Model, Node } from '@kcm/core';

/** The apiserver dials a node for logs and exec, so its address must not lead off this machine. */
export const NODE_ADDRESS = '127.0.0.1';
const ZONES = ['zone-a', 'zone-b', 'zone-c'];
const CAPACITY = { cpu: '64', memory: '256Gi', 'ephemeral-storage': '1Ti', pods: '1000' };

export interface NodeOptions {
  /** Added to the usual ones: host name, system, architecture and one of three zones. */
  readonly labels?: Labels;
  /** Added to `volumes.kubernetes.io/controller-managed-attach-detach`. */
  readonly annotations?: Labels;
  readonly taints?: readonly Model<'V1Taint'>[];
  readonly unschedulable?: boolean;
  /** Replaces some of 64 CPUs, 256Gi and 1,000 pods. Only the real scheduler reads it. */
  readonly capacity?: Labels;
  /** Default: true. */
  readonly ready?: boolean;
}

export function nodeObject(
  name: string,
  { labels, annotations, taints, unschedulable, capacity, ready = true }: NodeOptions,
  { serial, time }: { serial: number; time: string },
): Draft<Node> {
  return {
    metadata: {
      name,
      labels: {
        // A label is shorter than a name may be.
        'kubernetes.io/hostname': name.slice(0, 63).replace(/[.-]+$/, ''),
        'kubernetes.io/os': 'linux',
        'kubernetes.io/arch': 'amd64',
        'topology.kubernetes.io/zone': ZONES[serial % ZONES.length] ?? '',
        ...labels,
      },
      annotations: {
        'volumes.kubernetes.io/controller-managed-attach-detach': 'true',
        ...annotations,
      },
    },
    spec: { taints, unschedulable },
    status: {
      addresses: [{ type: 'InternalIP', address: NODE_ADDRESS }],
      capacity: { ...CAPACITY, ...capacity },
      allocatable: { ...CAPACITY, ...capacity },
      conditions: [readyCondition(ready, time)],
    },
  };
}

export function readyCondition(ready: boolean, time: string): Model<'V1NodeCondition'> {
  return {
    type: 'Ready',
    status: ready ? 'True' : 'False',
    reason: ready ? 'KubeletReady' : 'KubeletNotReady',
    lastHeartbeatTime: time,
    lastTransitionTime: time,
  };
}
