import { conditionOf } from '@kcm/core';
import type { Settings } from './options.js';
import type { MonitoredNode } from './views.js';

/** Shorter delays are ordinary on a busy machine, whatever the grace period. */
const LEAST_PATIENCE_MS = 2000;

/**
 * - `heard`: it sent a heartbeat in the last half of its grace period.
 * - `quiet`: it has missed some.
 * - `overdue`: the cache shows none for the whole grace period, which may be the cache's fault.
 * - `dead`: a recent live read, begun after the grace period had ended, showed none either.
 */
export type Liveness = 'heard' | 'quiet' | 'overdue' | 'dead';

interface LastHeard {
  renewTime?: string;
  heartbeatTime?: string;
  readiness?: string;
  heardAt: number;
  /** Whether its Lease has been renewed since it became Unknown. */
  isBack: boolean;
}

/**
 * When each node was last heard from. Times are ours, on the monotonic clock: a node's own
 * timestamps are only compared for change, so its clock may be as wrong as it likes.
 */
export class Heartbeats {
  /** A check that is later than this, or a live read that is slower, means that we were not listening. */
  readonly patienceMs: number;
  readonly #settings: Settings;
  readonly #byUid = new Map<string, LastHeard>();
  #listeningSince = -Infinity;
  #readLiveAt = -Infinity;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.patienceMs = Math.max(LEAST_PATIENCE_MS, settings.monitorGracePeriodMs / 5);
  }

  /** Notes what the caches show of a node. Call it before asking about the node. */
  observe(node: MonitoredNode, renewTime: string | undefined, now: number): void {
    const { status: readiness, lastHeartbeatTime: heartbeatTime } =
      conditionOf(node, 'Ready') ?? {};
    const last = this.#byUid.get(node.metadata.uid);
    if (!last) {
      const first = { renewTime, heartbeatTime, readiness, heardAt: now, isBack: false };
      this.#byUid.set(node.metadata.uid, first);
      return;
    }
    const isUnknown = readiness === 'Unknown';
    const hasRenewed = renewTime !== undefined && renewTime !== last.renewTime;
    // Unknown is our own word, and not the node's.
    const hasReported =
      !isUnknown && (heartbeatTime !== last.heartbeatTime || readiness !== last.readiness);
    if (hasRenewed || hasReported) last.heardAt = now;
    last.isBack = isUnknown && (last.isBack || hasRenewed);
    last.renewTime = renewTime ?? last.renewTime;
    last.heartbeatTime = heartbeatTime;
    last.readiness = readiness;
  }

  forget(uid: string): void {
    this.#byUid.delete(uid);
  }

  /** Gives every node a whole grace period from now. */
  restartGrace(now: number): void {
    this.#listeningSince = now;
  }

  /** The caches now hold every heartbeat that was sent before `startedAt`. */
  noteLiveRead(startedAt: number): void {
    this.#readLiveAt = startedAt;
  }

  livenessOf({ metadata }: MonitoredNode, now: number): Liveness {
    const { monitorPeriodMs, monitorGracePeriodMs, startupGracePeriodMs } = this.#settings;
    const last = this.#byUid.get(metadata.uid);
    if (!last) return 'heard';
    const graceMs = last.readiness === undefined ? startupGracePeriodMs : monitorGracePeriodMs;
    const since = Math.max(last.heardAt, this.#listeningSince);
    if (now - since <= graceMs) return now - since <= graceMs / 2 ? 'heard' : 'quiet';
    const isRecent = now - this.#readLiveAt <= monitorPeriodMs + this.patienceMs;
    return isRecent && this.#readLiveAt - since > graceMs ? 'dead' : 'overdue';
  }

  /** Whether the kubelet of an Unknown node renews its Lease again, and so speaks for its own pods. */
  isBack({ metadata }: MonitoredNode, now: number): boolean {
    const last = this.#byUid.get(metadata.uid);
    return !!last?.isBack && now - last.heardAt <= this.#settings.monitorGracePeriodMs;
  }
}
