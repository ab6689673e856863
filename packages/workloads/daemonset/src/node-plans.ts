import type { NodePlan } from './node-plan.js';
import { COUNTS, noCounts, type Counts } from './status.js';

interface Entry {
  readonly plan: NodePlan;
  readonly counts: Counts;
}

/**
 * One DaemonSet's plan for each node, with running totals and the nodes that need each kind of
 * work. A change to one node is taken in without looking at the others.
 */
export class NodePlans {
  readonly totals = noCounts();
  /** Each is in the order in which its nodes are served. */
  readonly nodes = {
    needingPod: new Set<string>(),
    withDeletions: new Set<string>(),
    outdated: new Set<string>(),
    usingLimit: new Set<string>(),
    waiting: new Set<string>(),
  };
  readonly #entries = new Map<string, Entry>();
  readonly #timed = new Set<string>();
  #recheckAt = Infinity;

  /** No later than when time alone next changes a plan. */
  get recheckAt(): number {
    return this.#recheckAt;
  }

  get(node: string): NodePlan | undefined {
    return this.#entries.get(node)?.plan;
  }

  set(node: string, plan: NodePlan, counts: Counts): void {
    const before = this.#entries.get(node)?.counts;
    for (const name of COUNTS) this.totals[name] += counts[name] - (before?.[name] ?? 0);
    const file = (nodes: Set<string>, belongs: unknown): unknown =>
      belongs ? nodes.add(node) : nodes.delete(node);
    file(this.nodes.needingPod, plan.needsPod);
    file(this.nodes.withDeletions, plan.deletions?.length);
    file(this.nodes.outdated, plan.outdated);
    file(this.nodes.usingLimit, plan.usesLimit);
    file(this.nodes.waiting, plan.wait);
    file(this.#timed, plan.recheckAt);
    this.#recheckAt = Math.min(this.#recheckAt, plan.recheckAt ?? Infinity);
    if (counts.desired || counts.misscheduled || plan.deletions?.length)
      this.#entries.set(node, { plan, counts });
    else this.#entries.delete(node);
  }

  /**
   * Lets the other nodes go first, so that one whose writes always fail holds up none. A write that
   * may yet land keeps its turn in the update, which would otherwise go on to one node too many.
   */
  postpone(node: string, mayYetLand: boolean): void {
    const { needingPod, withDeletions, outdated } = this.nodes;
    for (const nodes of [needingPod, withDeletions, ...(mayYetLand ? [] : [outdated])]) {
      if (nodes.delete(node)) nodes.add(node);
    }
  }

  /** The nodes whose plans time has overtaken. The caller sets them anew. */
  takeExpired(now: number): string[] {
    if (now < this.#recheckAt) return [];
    const expired: string[] = [];
    this.#recheckAt = Infinity;
    for (const node of this.#timed) {
      const at = this.get(node)?.recheckAt ?? now;
      if (at <= now) expired.push(node);
      else this.#recheckAt = Math.min(this.#recheckAt, at);
    }
    return expired;
  }
}

export function firstOf(nodes: ReadonlySet<string>, count: number): string[] {
  const first: string[] = [];
  for (const node of nodes) {
    if (first.length >= count) break;
    first.push(node);
  }
  return first;
}
