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
  /** How often it renews its Lease, or 0 for no Lease. Default: 10 s, as a kubelet. */
  readonly heartbeatMs?: number;
}

/** What a node says of itself, such as `{ type: 'DiskPressure', status: 'True' }`. */
export interface NodeReport {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason?: string;
  readonly message?: string;
}

/** A strategic patch of the conditions that a node reports, which ends any that are Unknown. */
export function reportedConditions(
  node: Node,
  reports: ReadonlyMap<string, NodeReport>,
  time: string,
): object[] {
  const before = node.status?.conditions ?? [];
  const unknown = before
    .filter(({ type, status }) => status === 'Unknown' && !reports.has(type))
    .map(({ type }): NodeReport => ({ type, status: 'False' }));
  return [...reports.values(), ...unknown].map(({ type, status, reason, message }) => {
    const isSame = before.some((one) => one.type === type && one.status === status);
    const change = isSame ? {} : { lastTransitionTime: time };
    const why = { reason: reason ?? null, message: message ?? null };
    return { type, status, ...why, lastHeartbeatTime: time, ...change };
  });
}

export function nodeObject(
  name: string,
  { labels, annotations, taints, unschedulable, capacity, ready = true }: NodeOptions,
  { serial, time, kubeletPort }: { serial: number; time: string; kubeletPort?: number },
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
      // With no port, the apiserver would dial 10250, where a real kubelet may listen.
      ...(kubeletPort && { daemonEndpoints: { kubeletEndpoint: { Port: kubeletPort } } }),
      capacity: { ...CAPACITY, ...capacity },
      allocatable: { ...CAPACITY, ...capacity },
      conditions: [readyCondition(ready, time)],
    },
  };
}

export function readyCondition(
  ready: boolean,
  time: string,
): NodeReport & Model<'V1NodeCondition'> {
  return {
    type: 'Ready',
    status: ready ? 'True' : 'False',
    reason: ready ? 'KubeletReady' : 'KubeletNotReady',
    lastHeartbeatTime: time,
    lastTransitionTime: time,
  };
}
