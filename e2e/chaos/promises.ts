import { History } from './history.js';
import {
  forcedDeletion,
  lostClaim,
  secondDaemonPod,
  secondStatefulPod,
} from './judges/identity.js';
import { extraJobPod, miscount, secondRun, uncountedRelease } from './judges/jobs.js';
import { loosenedBudget, loosenedQuota } from './judges/limits.js';
import { taintInOutage, wrongEviction, wrongMarking } from './judges/nodes.js';
import {
  extraPod,
  lostEndpoint,
  outOfBounds,
  unavailable,
  wrongDeletion,
} from './judges/replicas.js';
import { earlyRelease, sharedAttachment, sharedRange, sharedVolume } from './judges/scarce.js';
import { nameOf, World, type Change } from './world.js';

/**
 * Says what is wrong with a write, if anything. The world includes the write, and the history ends
 * before it. A judge objects only to the write that does the harm, and not to those that follow.
 */
export type Judge = (change: Change, world: World, history: History) => string | undefined;

const JUDGES = {
  owner: [wrongDeletion],
  volume: [sharedAttachment],
  rollout: [outOfBounds, unavailable],
  twice: [extraPod],
  endpoint: [lostEndpoint],
  ordinal: [secondStatefulPod, forcedDeletion],
  daemon: [secondDaemonPod],
  claim: [lostClaim],
  completion: [extraJobPod],
  count: [miscount, uncountedRelease],
  schedule: [secondRun],
  eviction: [wrongMarking, wrongEviction, taintInOutage],
  budget: [loosenedBudget],
  quota: [loosenedQuota],
  range: [sharedRange],
  binding: [sharedVolume],
  release: [earlyRelease],
} satisfies Record<string, Judge[]>;

export const PROMISES = Object.keys(JUDGES) as readonly (keyof typeof JUDGES)[];

export interface Breach {
  readonly promise: (typeof PROMISES)[number] | 'convergence';
  readonly detail: string;
}

/**
 * Judges each write against the whole cluster as it was at that revision. A controller may act on a
 * cache that lags, so each rule allows for what its cache could still hold, and for no more.
 */
export class Promises {
  readonly world = new World();
  /** What Go's manager has broken. It makes fewer promises, so these do not count. */
  readonly foreignBreaches: Breach[] = [];
  readonly #history: History;

  constructor(deletedByUsers: ReadonlySet<string>) {
    this.#history = new History(this.world, deletedByUsers);
  }

  judge(change: Change): Breach[] {
    this.world.apply(change);
    const breaches = this.world.isInDoomedNamespace(change.object) ? [] : this.#breachesBy(change);
    this.#history.record(change);
    if (!change.isForeign) return breaches;
    this.foreignBreaches.push(...breaches);
    return [];
  }

  #breachesBy(change: Change): Breach[] {
    const breaches: Breach[] = [];
    for (const promise of PROMISES) {
      for (const judge of JUDGES[promise]) {
        const detail = judge(change, this.world, this.#history);
        if (detail) breaches.push({ promise, detail: `${nameOf(change.object)} ${detail}` });
      }
    }
    return breaches;
  }
}
