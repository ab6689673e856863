import {
  allow,
  conditionOf,
  defineController,
  hasFinalizer,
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
import type { Behaviour, Behaviours } from './behaviours.js';
import {
  exitedStatus,
  isCrashing,
  rejectedStatus,
  WAITING,
  waitingStatus,
} from './ended-status.js';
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

const JOB_TRACKING = 'batch.kubernetes.io/job-tracking';
const SIGTERM_EXIT = 143;
/** The precondition keeps us from writing over a status that a test has just set. */
const STATUS_PATCH = { type: 'strategic', subresource: 'status', ifUnchanged: true } as const;

interface Next {
  readonly status?: object;
  readonly requeueAfterMs?: number;
}

const UNBOUND = '';
const byNodeOrUnbound: Index<SimulatedPod> = ({ spec }) => [spec?.nodeName || UNBOUND];

/** What the controller shares with the test that steers it. */
export interface Simulation {
  readonly names: ReadonlySet<string>;
  readonly silent: ReadonlySet<string>;
  readonly holds: Holds;
  readonly behaviours: Behaviours;
  /** False when a real scheduler does that. */
  readonly binds: boolean;
  readonly onStart: (nodes: Cache<SimulatedNode>) => void;
}

/** Plays the scheduler and every kubelet. */
export function nodeController(simulation: Simulation): Controller {
  const { names, silent, holds, behaviours } = simulation;
  const placement = new Placement();
  const startedAt = new Map<string, number>();
  let podsStarted = 0;
  const mayBeReady = (pod: SimulatedPod): boolean =>
    areGatesOpen(pod) && !holds.holds('ready', pod);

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

  function start(pod: SimulatedPod, behaviour: Behaviour | undefined, now: number): Next {
    const time = timestamp(now);
    if (holds.holds('start', pod)) return {};
    if (behaviour && 'rejected' in behaviour) {
      return { status: rejectedStatus(behaviour.rejected, time) };
    }
    if (behaviour && 'waiting' in behaviour) {
      return pod.status?.startTime ? {} : { status: waitingStatus(pod, behaviour.waiting, time) };
    }
    startedAt.set(pod.metadata.uid, now);
    const exitsAtOnce = behaviour && 'exitCode' in behaviour && !behaviour.afterMs;
    const ready = !exitsAtOnce && mayBeReady(pod);
    return { status: startedStatus(pod, { addresses: addressesOf(podsStarted++), ready, time }) };
  }

  function run(pod: SimulatedPod, behaviour: Behaviour | undefined, now: number): Next {
    const time = timestamp(now);
    let requeueAfterMs;
    if (behaviour && 'exitCode' in behaviour) {
      if (isCrashing(pod)) return {};
      requeueAfterMs = (startedAt.get(pod.metadata.uid) ?? 0) + (behaviour.afterMs ?? 0) - now;
      if (requeueAfterMs <= 0) return { status: exitedStatus(pod, behaviour, time) };
    }
    const becomesReady = isAwaitingReadiness(pod) && mayBeReady(pod);
    return { status: becomesReady ? readinessStatus(pod, true, time) : undefined, requeueAfterMs };
  }

  function nextOf(pod: SimulatedPod, now: number): Next {
    const { phase, startTime } = pod.status ?? {};
    if (phase === 'Running') return run(pod, behaviours.of(pod), now);
    const isOurs = !startTime || conditionOf(pod, 'Ready')?.message === WAITING;
    return phase === 'Pending' && isOurs ? start(pod, behaviours.of(pod), now) : {};
  }

  async function finish(pod: SimulatedPod, api: Api, now: number): Promise<void> {
    // With no grace left, only finalizers keep it.
    if (!pod.metadata.deletionGracePeriodSeconds || holds.holds('finish', pod)) return;
    const exitCode = exitCodeOnDelete(pod, behaviours.of(pod));
    if (exitCode !== undefined && !isFinished(pod)) {
      const killed = exitedStatus(pod, { exitCode, isFinal: true }, timestamp(now));
      const status = pod.status?.phase === 'Running' ? killed : { phase: 'Failed' };
      await api.patch(podView, pod, { status }, STATUS_PATCH);
    }
    await api.delete(Pods, pod, { gracePeriodSeconds: 0 });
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
      behaviours.wake = () => {
        for (const pod of pods.list()) queue.add(keyOf(pod.metadata));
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
        startedAt.delete(previous.metadata.uid);
      });
      simulation.onStart(nodes);
    },
    async reconcile(pod, { api, now, caches: { nodes } }) {
      const name = pod.spec?.nodeName;
      if (!name) {
        const isDue = simulation.binds && isSchedulable(pod) && !holds.holds('bind', pod);
        if (isDue) await bind(pod, api, nodes);
        return;
      }
      const node = names.has(name) && !silent.has(name) && nodes.get({ name });
      if (!node || !isReady(node)) return;
      if (isTerminating(pod)) {
        await finish(pod, api, now);
        return;
      }
      const { status, requeueAfterMs } = nextOf(pod, now);
      if (status) await api.patch(podView, pod, { status }, STATUS_PATCH);
      return requeueAfterMs ? { requeueAfterMs } : undefined;
    },
  });
}

function exitCodeOnDelete(pod: SimulatedPod, behaviour: Behaviour | undefined): number | undefined {
  if (behaviour && 'exitCodeOnDelete' in behaviour) return behaviour.exitCodeOnDelete;
  // A Job may wait for the last phase of a pod, and keeps the pod until then.
  return hasFinalizer(pod, JOB_TRACKING) ? SIGTERM_EXIT : undefined;
}

function isSchedulable(pod: SimulatedPod): boolean {
  const { schedulerName, schedulingGates } = pod.spec ?? {};
  const isOver = isTerminating(pod) || isFinished(pod);
  return !isOver && schedulerName === 'default-scheduler' && !schedulingGates?.length;
}
