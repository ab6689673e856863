import {
  byNode,
  formatDuration,
  indexed,
  isAbsent,
  isTerminating,
  keyOf,
  messageOf,
  parseKey,
  Pods,
  shareReads,
  type Outcome,
  type Pass,
  type Term,
} from '@kcm/core';
import { evict, monitorGracePeriod } from '@kcm/eviction';
import {
  backdated,
  continued,
  hasOutlived,
  limitsOn,
  noExecuteTaints,
  soonest,
  type Countdown,
  type Limit,
} from './countdown.js';
import {
  isEvicted,
  LiveNodes,
  LivePods,
  TaintedNodes,
  ToleratingPods,
  type LivePod,
  type ToleratingPod,
} from './views.js';

export const watches = { nodes: TaintedNodes, pods: indexed(ToleratingPods, byNode) };
export const options = { monitorGracePeriodMs: monitorGracePeriod };

const EVENT = 'TaintManagerEviction';
const DISRUPTION = {
  reason: 'DeletionByTaintManager',
  message: 'Taint manager: deleting due to NoExecute taint',
};
/** How soon to look again when a live read contradicts the cache. */
const RECHECK_MS = 5000;

/** Counts down each pod on a tainted node, and evicts it when a live read agrees that its time is up. */
export class Evictor {
  readonly #term: Term<typeof watches, typeof options>;
  /** By uid. */
  readonly #countdowns = new Map<string, Countdown>();
  /** The uids of the pods that were on tainted nodes at the start, until each is first looked at. */
  readonly #inherited: Set<string>;
  readonly #readNode;
  readonly #deletions;
  readonly #lateness;

  constructor(term: Term<typeof watches, typeof options>) {
    const { caches, metrics, reader } = term;
    this.#term = term;
    const tainted = caches.nodes.list().filter((node) => noExecuteTaints(node).length > 0);
    const pods = tainted.flatMap(({ metadata }) => caches.pods.by(byNode, metadata.name));
    this.#inherited = new Set(pods.map(({ metadata }) => metadata.uid));
    this.#readNode = shareReads((name: string) => reader.get(LiveNodes, { name }));
    this.#deletions = metrics.counter({
      name: 'taint_eviction_controller_pod_deletions_total',
      help: 'Pods that were deleted for a NoExecute taint.',
    });
    this.#lateness = metrics.histogram({
      name: 'taint_eviction_controller_pod_deletion_duration_seconds',
      help: 'How long after it was due a pod was deleted.',
      buckets: [0.005, 0.025, 0.1, 0.5, 1, 2.5, 10, 30, 60, 120, 180, 240],
    });
  }

  /**
   * Brings a pod's count up to date with the caches. It runs on each change and not in the reconcile,
   * so that a taint which goes and returns while the pod waits in the queue starts a new count.
   * Returns whether the pod needs a reconcile.
   */
  track(pod: ToleratingPod): boolean {
    const { uid } = pod.metadata;
    const limits = isEvicted(pod) ? [] : this.#limitsOn(pod);
    const before = this.#countdowns.get(uid);
    if (limits.length > 0) {
      this.#countdowns.set(uid, continued(before, limits, this.#term.clock.monotonic()));
      return true;
    }
    this.forget(pod);
    if (before && !isTerminating(pod)) {
      this.#term.events.normal(
        Pods,
        pod,
        EVENT,
        `Cancelling deletion of Pod ${keyOf(pod.metadata)}`,
      );
    }
    return before !== undefined;
  }

  forget({ metadata: { uid } }: ToleratingPod): void {
    this.#countdowns.delete(uid);
    this.#inherited.delete(uid);
  }

  async reconcile(key: string, pass: Pass): Promise<Outcome> {
    const pod = this.#term.caches.pods.get(parseKey(key));
    if (!pod) return undefined;
    if (this.#inherited.has(pod.metadata.uid)) await this.#inherit(pod, pass);
    const limit = this.#soonest(pod, this.#limitsOn(pod));
    if (!limit) return undefined;
    const { taint, toleratedMs, leftMs } = limit;
    const how =
      toleratedMs > 0 ? `tolerates for ${formatDuration(toleratedMs)}` : 'does not tolerate';
    pass.explain(`Its node has the taint ${taint.key}:NoExecute, which it ${how}.`);
    return leftMs > 0 ? { requeueAfterMs: leftMs } : this.#evictIfStillDue(pod, pass);
  }

  #limitsOn(pod: ToleratingPod): Limit[] {
    const name = pod.spec?.nodeName;
    return name ? limitsOn(pod, this.#term.caches.nodes.get({ name })) : [];
  }

  #soonest(pod: ToleratingPod, limits: readonly Limit[]): ReturnType<typeof soonest> {
    const countdown = this.#countdowns.get(pod.metadata.uid);
    return countdown && soonest(countdown, limits, this.#term.clock.monotonic());
  }

  async #inherit(pod: ToleratingPod, pass: Pass): Promise<void> {
    const { clock, options } = this.#term;
    const isDated = this.#limitsOn(pod).some(
      ({ taint, toleratedMs }) => toleratedMs > 0 && taint.timeAdded,
    );
    const live = isDated ? await this.#readPod(pod, pass) : undefined;
    if (!this.#inherited.delete(pod.metadata.uid) || !live) return;
    const time = {
      now: clock.monotonic(),
      wallNow: clock.now(),
      graceMs: options.monitorGracePeriodMs,
    };
    const { uid } = pod.metadata;
    this.#countdowns.set(
      uid,
      backdated(this.#countdowns.get(uid), live, this.#limitsOn(pod), time),
    );
  }

  async #readPod({ metadata }: ToleratingPod, { api }: Pass): Promise<LivePod | undefined> {
    const live = await api.get(LivePods, metadata);
    return live?.metadata.uid === metadata.uid && !isEvicted(live) ? live : undefined;
  }

  /** A taint that its node has outlived is about to be removed, and gets a grace period for that. */
  async #liveLimitsOn(pod: LivePod, nodeName: string | undefined, pass: Pass): Promise<Limit[]> {
    const { caches, options } = this.#term;
    const node = await this.#readNode(nodeName ?? '');
    if (!node) return [];
    const limits = limitsOn(pod, node);
    const current = limits.filter(({ taint }) => !hasOutlived(node, taint));
    if (current.length === limits.length) return limits;
    if (pass.hasWaited('removal', options.monitorGracePeriodMs)) return limits;
    // The lifecycle controller shares this cache, and cannot remove the taint while its watch is stalled.
    await caches.nodes.reach(node.metadata.resourceVersion);
    return current;
  }

  async #evictIfStillDue(pod: ToleratingPod, pass: Pass): Promise<Outcome> {
    const { clock, events } = this.#term;
    const live = await this.#readPod(pod, pass);
    if (!live) return undefined;
    const limit = this.#soonest(pod, await this.#liveLimitsOn(live, pod.spec?.nodeName, pass));
    if (!limit || limit.leftMs > 0) {
      pass.explain('A live read shows that its node or its toleration has changed, so it stays.');
      return { requeueAfterMs: Math.min(RECHECK_MS, limit?.leftMs ?? Infinity) };
    }
    const dueAt = clock.monotonic() + limit.leftMs;
    try {
      if (!(await evict(live, DISRUPTION, pass))) return undefined;
    } catch (error) {
      if (isAbsent(error, pod.metadata.name)) return undefined;
      events.warning(Pods, pod, 'FailedEviction', `Cannot evict the pod: ${messageOf(error)}`);
      throw error;
    }
    events.normal(Pods, pod, EVENT, `Marking for deletion Pod ${keyOf(pod.metadata)}`);
    this.#deletions.inc();
    this.#lateness.observe((clock.monotonic() - dueAt) / 1000);
    return undefined;
  }
}
