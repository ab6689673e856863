import {
  allow,
  defineController,
  indexed,
  isFinished,
  isReady,
  isTerminating,
  keyOf,
  option,
  Pods,
  subresource,
  timestamp,
  type Api,
  type Cache,
  type Controller,
  type Index,
  type Lookup,
} from '@kcm/core';
import type { Holds } from './holds.js';
import { fits, Placement } from './placement.js';
import {
  addressesOf,
  areGatesOpen,
  isAwaitingReadiness,
  readinessStatus,
  startedStatus,
} from './pod-status.js';
import { nodeView, podView, type SimulatedNode, type SimulatedPod } from './views.js';

const UNBOUND = '';
const byNodeOrUnbound: Index<SimulatedPod> = ({ spec }) => [spec?.nodeName || UNBOUND];

/** What the controller shares with the test that steers it. */
export interface Simulation {
  readonly names: ReadonlySet<string>;
  readonly holds: Holds;
  /** False when a real scheduler does that. */
  readonly binds: boolean;
  readonly onStart: (nodes: Cache<SimulatedNode>) => void;
}

/** Plays the scheduler and every kubelet. */
export function nodeController(simulation: Simulation): Controller {
  const { names, holds } = simulation;
  const placement = new Placement();
  let podsStarted = 0;

  async function bind(pod: SimulatedPod, api: Api, nodes: Lookup<SimulatedNode>): Promise<void> {
    const fitting = nodes.list().filter((node) => names.has(node.metadata.name) && fits(pod, node));
    const node = placement.choose(
      pod,
      fitting.map(({ metadata }) => metadata.name),
    );
    if (!node) return;
    const { name, uid } = pod.metadata;
    const binding = { apiVersion: 'v1', kind: 'Binding', metadata: { name, uid } };
    placement.set(pod, node);
    await api.postSubresource(Pods, pod, 'binding', { ...binding, target: { name: node } });
  }

  function nextStatus(pod: SimulatedPod, time: string): object | undefined {
    const mayBeReady = (): boolean => areGatesOpen(pod) && !holds.holds('ready', pod);
    if (pod.status?.phase === 'Pending' && !pod.status.startTime) {
      if (holds.holds('start', pod)) return undefined;
      return startedStatus(pod, {
        addresses: addressesOf(podsStarted++),
        ready: mayBeReady(),
        time,
      });
    }
    const becomesReady =
      pod.status?.phase === 'Running' && isAwaitingReadiness(pod) && mayBeReady();
    return becomesReady ? readinessStatus(pod, true, time) : undefined;
  }

  async function tend(pod: SimulatedPod, api: Api, now: number): Promise<void> {
    if (isTerminating(pod)) {
      // With no grace left, only finalizers keep it.
      if (!pod.metadata.deletionGracePeriodSeconds || holds.holds('finish', pod)) return;
      await api.delete(Pods, pod, { gracePeriodSeconds: 0 });
      return;
    }
    const status = nextStatus(pod, timestamp(now));
    // The precondition keeps us from writing over a status that a test has just set.
    const how = { type: 'strategic', subresource: 'status', ifUnchanged: true } as const;
    if (status) await api.patch(podView, pod, { status }, how);
  }

  return defineController({
    name: 'simulated-nodes',
    eventSource: false,
    for: indexed(podView, byNodeOrUnbound),
    watches: { nodes: nodeView },
    options: { workers: option.integer('simulated-node-workers', 16) },
    maxBackoffMs: 1000,
    permissions: [
      allow(Pods, 'delete'),
      allow(subresource(Pods, 'binding'), 'create'),
      allow(subresource(Pods, 'status'), 'patch'),
    ],
    async setup({ caches: { primary: pods, nodes } }, queue) {
      holds.wake = (key) => {
        queue.add(key);
      };
      nodes.onChange((node) => {
        for (const place of node ? [UNBOUND, node.metadata.name] : []) {
          for (const pod of pods.by(byNodeOrUnbound, place)) queue.add(keyOf(pod.metadata));
        }
      });
      await pods.follow((current, previous) => {
        if (current?.spec?.nodeName) placement.set(current, current.spec.nodeName);
        if (current || !previous) return;
        placement.set(previous, undefined);
        holds.forget(previous);
      });
      simulation.onStart(nodes);
    },
    async reconcile(pod, { api, now, caches: { nodes } }) {
      const name = pod.spec?.nodeName;
      if (name) {
        const node = names.has(name) && nodes.get({ name });
        if (node && isReady(node)) await tend(pod, api, now);
      } else if (simulation.binds && isSchedulable(pod) && !holds.holds('bind', pod)) {
        await bind(pod, api, nodes);
      }
    },
  });
}

function isSchedulable(pod: SimulatedPod): boolean {
  const { schedulerName, schedulingGates } = pod.spec ?? {};
  const isOver = isTerminating(pod) || isFinished(pod);
  return !isOver && schedulerName === 'default-scheduler' && !schedulingGates?.length;
}
