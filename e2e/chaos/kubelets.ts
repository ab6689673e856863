import { pause, systemClock } from '@kcm/core';
import type { SimulatedNodes } from '@kcm/envtest';
import { isActive, isReady, type World } from './world.js';

const REPORT_MS = 2000;

/** Silences simulated nodes, and has the others correct what is wrongly said of them, as kubelets do. */
export class Kubelets {
  readonly #meantSilent = new Set<string>();
  readonly #silent = new Set<string>();

  constructor(
    private readonly nodes: SimulatedNodes,
    private readonly world: () => World,
  ) {}

  /** They stay silent until the result is called. */
  silence(names: readonly string[]): () => void {
    for (const name of names) this.#meantSilent.add(name);
    return () => {
      for (const name of names) this.#meantSilent.delete(name);
    };
  }

  async run(signal: AbortSignal): Promise<void> {
    const tend = async (name: string) => {
      while (!signal.aborted) {
        // The apiserver may be down, and the next turn tries again.
        await this.#tend(name).catch(() => undefined);
        await pause(systemClock, REPORT_MS, signal);
      }
    };
    await Promise.all(this.nodes.names.map(tend));
  }

  async #tend(name: string): Promise<void> {
    if (this.#meantSilent.has(name)) {
      this.#silent.add(name);
      await this.nodes.silence(name);
    } else if (this.#silent.has(name) || this.#isMisreported(name)) {
      await this.nodes.resume(name);
      this.#silent.delete(name);
    }
  }

  #isMisreported(name: string): boolean {
    const running = this.world()
      .all('Pod')
      .filter((pod) => pod.spec?.nodeName === name && pod.status?.phase === 'Running');
    return ![this.world().named('Node', name), ...running.filter(isActive)].every(isReady);
  }
}
