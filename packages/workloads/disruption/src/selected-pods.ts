import { controllerOf, isReady, isTerminating } from '@kcm/core';
import type { BudgetedPod } from './pods.js';

/** The pods that one budget selects, kept so that a change to one costs no count of the others. */
export class SelectedPods {
  /** The names of the pods that may have changed since they were `set`. */
  readonly changed = new Set<string>();
  readonly #byName = new Map<string, BudgetedPod>();
  readonly #healthy = new Set<string>();
  readonly #unready = new Set<BudgetedPod>();
  /** By the uid of their controller, if they have one. */
  readonly #byController = new Map<string | undefined, Set<BudgetedPod>>();

  constructor(pods: Iterable<BudgetedPod>) {
    for (const pod of pods) this.set(pod.metadata.name, pod);
  }

  get size(): number {
    return this.#byName.size;
  }

  /** Those that are neither ready nor terminating. */
  get unready(): BudgetedPod[] {
    return [...this.#unready];
  }

  get hasUnmanaged(): boolean {
    return this.#byController.has(undefined);
  }

  /** One pod of each controller. */
  get representatives(): BudgetedPod[] {
    return [...this.#byController].flatMap(([uid, [pod]]) => (uid && pod ? pod : []));
  }

  countHealthy(except: readonly string[]): number {
    return this.#healthy.size - except.filter((name) => this.#healthy.has(name)).length;
  }

  /** @param pod Absent if the budget selects none of that name. */
  set(name: string, pod: BudgetedPod | undefined): void {
    const known = this.#byName.get(name);
    if (known) this.#delete(known);
    if (!pod) return;
    this.#byName.set(name, pod);
    const uid = controllerOf(pod)?.uid;
    this.#byController.set(uid, (this.#byController.get(uid) ?? new Set<BudgetedPod>()).add(pod));
    if (isTerminating(pod)) return;
    if (isReady(pod)) this.#healthy.add(name);
    else this.#unready.add(pod);
  }

  #delete(pod: BudgetedPod): void {
    const uid = controllerOf(pod)?.uid;
    const siblings = this.#byController.get(uid);
    siblings?.delete(pod);
    if (siblings?.size === 0) this.#byController.delete(uid);
    this.#byName.delete(pod.metadata.name);
    this.#healthy.delete(pod.metadata.name);
    this.#unready.delete(pod);
  }
}
