import { controllerOf, isReady, matchesSelector, untoleratedTaint } from '@kcm/core';
import type { SimulatedNode, SimulatedPod } from './views.js';

const CORDON = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** The one node that a daemon pod's affinity names. */
function pinOf({ spec }: SimulatedPod): string | undefined {
  const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const [first, ...others] = (required?.nodeSelectorTerms ?? []).map(
    ({ matchFields }) => matchFields?.find(({ operator }) => operator === 'In')?.values?.[0],
  );
  return others.every((name) => name === first) ? first : undefined;
}

export function fits(pod: SimulatedPod, node: SimulatedNode): boolean {
  const { nodeSelector, tolerations = [] } = pod.spec ?? {};
  const { unschedulable, taints = [] } = node.spec ?? {};
  const pin = pinOf(pod);
  const isOpen = pin
    ? pin === node.metadata.name && (!unschedulable || !untoleratedTaint([CORDON], tolerations))
    : !unschedulable && isReady(node);
  return (
    isOpen &&
    (!nodeSelector || matchesSelector({ matchLabels: nodeSelector }, node.metadata.labels)) &&
    !untoleratedTaint(taints, tolerations)
  );
}

const EVERY_POD = '';

/** Counts pods by node, those being bound included, to spread the next ones. */
export class Placement {
  readonly #placed = new Map<string, { node: string; family: string }>();
  /** By family, then by node. */
  readonly #counts = new Map<string, Map<string, number>>();

  /** The node with the fewest of the pod's siblings, and then with the fewest pods. */
  choose(pod: SimulatedPod, nodes: readonly string[]): string | undefined {
    const [siblings, all] = [this.#counts.get(familyOf(pod)), this.#counts.get(EVERY_POD)];
    const load = (node: string): number =>
      (siblings?.get(node) ?? 0) * (this.#placed.size + 1) + (all?.get(node) ?? 0);
    return nodes.reduce((best = '', node) => (load(node) < load(best) ? node : best), nodes[0]);
  }

  /** Records where a pod is, or that it is nowhere. */
  set(pod: SimulatedPod, node: string | undefined): void {
    const { uid } = pod.metadata;
    const before = this.#placed.get(uid);
    if (before?.node === node) return;
    if (before) this.#count(before, -1);
    this.#placed.delete(uid);
    if (!node) return;
    const place = { node, family: familyOf(pod) };
    this.#placed.set(uid, place);
    this.#count(place, 1);
  }

  #count({ node, family }: { node: string; family: string }, change: number): void {
    for (const key of [family, EVERY_POD]) {
      const counts = this.#counts.get(key) ?? new Map<string, number>();
      const count = (counts.get(node) ?? 0) + change;
      if (count > 0) counts.set(node, count);
      else counts.delete(node);
      if (counts.size > 0) this.#counts.set(key, counts);
      else this.#counts.delete(key);
    }
  }
}

function familyOf(pod: SimulatedPod): string {
  return controllerOf(pod)?.uid ?? `namespace ${pod.metadata.namespace ?? ''}`;
}
