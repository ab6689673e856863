import { finishesWithin, indexed, byNode, type Term } from '@kcm/core';
import { healthOf, needsLiveRead, type ClusterHealth } from './cluster-health.js';
import { Heartbeats, type Liveness } from './heartbeats.js';
import type { options } from './options.js';
import {
  ChangingNodes,
  MonitoredNodes,
  NodeLeases,
  NodePods,
  type MonitoredNode,
} from './views.js';
import { evictionRateOf, stateOf } from './zones.js';

export const watches = {
  changingNodes: ChangingNodes,
  nodes: MonitoredNodes,
  leases: NodeLeases,
  pods: indexed(NodePods, byNode),
};
export type LifecycleTerm = Term<typeof watches, typeof options>;

/** Samples the nodes' heartbeats, and tells their silence from our own failure to hear them. */
export class Monitor {
  readonly #term: LifecycleTerm;
  readonly #heartbeats: Heartbeats;
  #health: ClusterHealth;
  #checkedAt: number;
  /** From a sign that the apiserver is out of reach, until it has answered a live read promptly. */
  #isCutOff = false;

  constructor(term: LifecycleTerm) {
    this.#term = term;
    this.#heartbeats = new Heartbeats(term.options);
    this.#checkedAt = term.clock.monotonic();
    this.#health = healthOf(this.#sample(), this.livenessOf);
  }

  get health(): ClusterHealth {
    return this.#health;
  }

  /** Whether `health` can be trusted: the last check was on time, and could hear the nodes. */
  get isListening(): boolean {
    const limitMs = this.#term.options.monitorPeriodMs + this.#heartbeats.patienceMs;
    return !this.#isCutOff && this.#term.clock.monotonic() - this.#checkedAt <= limitMs;
  }

  /** How many of a zone's nodes may get a NoExecute taint in a second, as things stand. */
  evictionRateIn(key: string): number {
    const zone = this.#health.zones.get(key);
    const isSafe = this.isListening && this.#health.cluster === 'alive';
    return zone && isSafe ? evictionRateOf(zone, this.#term.options) : 0;
  }

  /** Looks at the caches once more. */
  isDead(node: MonitoredNode): boolean {
    this.#observe(node, this.#term.clock.monotonic());
    return this.livenessOf(node) === 'dead';
  }

  isBack(node: MonitoredNode): boolean {
    const now = this.#term.clock.monotonic();
    this.#observe(node, now);
    return this.#heartbeats.isBack(node, now);
  }

  forget(uid: string): void {
    this.#heartbeats.forget(uid);
  }

  /** Runs once in each monitor period. Resolves to the nodes that it has judged. */
  async check(): Promise<MonitoredNode[]> {
    const { caches, clock } = this.#term;
    // Nodes could not renew while the apiserver was down, and we could not see it while we were frozen.
    if (!this.isListening) this.#heartbeats.restartGrace(clock.monotonic());
    let nodes = this.#sample();
    if ((caches.leases.failure ?? caches.nodes.failure) !== undefined) {
      this.#setCutOff(true);
    } else if (this.#isCutOff || needsLiveRead(nodes, this.livenessOf)) {
      await this.#readLive();
      nodes = this.#sample();
    }
    this.#adopt(healthOf(nodes, this.livenessOf));
    this.#checkedAt = clock.monotonic();
    return nodes;
  }

  /** One list serves any number of nodes and replaces a stalled watch. The built-in role may not get a Lease. */
  async #readLive(): Promise<void> {
    const { caches, clock } = this.#term;
    const { patienceMs } = this.#heartbeats;
    const startedAt = clock.monotonic();
    const isAnswered = await finishesWithin(clock, patienceMs, caches.leases.refresh());
    const isPrompt = isAnswered && clock.monotonic() - startedAt <= patienceMs;
    if (isPrompt) this.#heartbeats.noteLiveRead(startedAt);
    this.#setCutOff(!isPrompt);
  }

  #setCutOff(isCutOff: boolean): void {
    const { clock, logger } = this.#term;
    if (isCutOff || this.#isCutOff) this.#heartbeats.restartGrace(clock.monotonic());
    if (isCutOff === this.#isCutOff) return;
    this.#isCutOff = isCutOff;
    if (isCutOff) logger.warn({}, 'Cannot hear the nodes, so none is marked Unknown or emptied');
    else logger.info({}, 'Hearing the nodes again. Each has a whole grace period');
  }

  #adopt(health: ClusterHealth): void {
    const { clock, logger, options } = this.#term;
    const before = this.#health;
    this.#health = health;
    if (health.cluster === 'dead' && before.cluster !== 'dead' && health.zones.size > 0) {
      logger.warn({}, 'No zone has a ready node, so no pods are evicted');
    } else if (health.cluster !== 'dead' && before.cluster === 'dead') {
      // Whatever kept this node from us may have kept the others too.
      this.#heartbeats.restartGrace(clock.monotonic());
    }
    for (const [key, zone] of health.zones) {
      const known = before.zones.get(key);
      const state = stateOf(zone, options);
      if (state === (known ? stateOf(known, options) : 'Normal')) continue;
      logger.info({ zone: key.replace(':\0:', '/'), state }, "A zone's health has changed");
    }
  }

  #sample(): MonitoredNode[] {
    const nodes = this.#term.caches.nodes.list();
    const now = this.#term.clock.monotonic();
    for (const node of nodes) this.#observe(node, now);
    return nodes;
  }

  #observe(node: MonitoredNode, now: number): void {
    const at = { namespace: 'kube-node-lease', name: node.metadata.name };
    this.#heartbeats.observe(node, this.#term.caches.leases.get(at)?.spec?.renewTime, now);
  }

  /** As of the last check. */
  readonly livenessOf = (node: MonitoredNode): Liveness =>
    this.#heartbeats.livenessOf(node, this.#term.clock.monotonic());
}
