import { keyOf, matchesSelector, type Labels } from '@kcm/core';
import type { SimulatedPod } from './views.js';

const STEPS = ['bind', 'start', 'ready', 'finish'] as const;

/** Binding a pod to a node, starting it, making it ready, or finishing its deletion. */
export type Step = (typeof STEPS)[number];

/** A function, or fields that must all match. `{}` is every pod. */
export type PodFilter =
  | ((pod: SimulatedPod) => boolean)
  | { readonly namespace?: string; readonly name?: string; readonly labels?: Labels };

interface Hold {
  readonly step: Step;
  readonly matches: (pod: SimulatedPod) => boolean;
}

/** The steps that tests are holding, and the pods that wait on them. */
export class Holds {
  /** Has a pod looked at again. */
  wake?: (key: string) => void;
  readonly #holds = new Set<Hold>();
  readonly #waiting = new Set<string>();

  add(step: Step, filter: PodFilter): () => void {
    if (!STEPS.includes(step)) throw new TypeError(`cannot hold ${step}: use ${STEPS.join(', ')}`);
    const hold = { step, matches: matcherOf(filter) };
    this.#holds.add(hold);
    return () => {
      this.#holds.delete(hold);
      this.recheck();
    };
  }

  holds(step: Step, pod: SimulatedPod): boolean {
    const isHeld = [...this.#holds].some((hold) => hold.step === step && hold.matches(pod));
    if (isHeld) this.#waiting.add(keyOf(pod.metadata));
    return isHeld;
  }

  recheck(): void {
    const keys = [...this.#waiting];
    this.#waiting.clear();
    for (const key of keys) this.wake?.(key);
  }

  forget(pod: SimulatedPod): void {
    this.#waiting.delete(keyOf(pod.metadata));
  }
}

export function matcherOf(filter: PodFilter): (pod: SimulatedPod) => boolean {
  if (typeof filter === 'function') return filter;
  const { namespace, name, labels, ...others } = filter;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`cannot filter on ${unknown}: use namespace, name or labels`);
  return ({ metadata }) =>
    (namespace === undefined || metadata.namespace === namespace) &&
    (name === undefined || metadata.name === name) &&
    matchesSelector({ matchLabels: labels }, metadata.labels);
}
