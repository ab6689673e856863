import { createInterface } from 'node:readline';
import type { Cluster, FaultProxy } from '@kcm/envtest';
import { BESIDE_GO } from '@kcm/kube-controller-manager';
import { startManager, type ManagerProcess } from '../harness/manager-process.js';
import { MANAGER_FLAGS } from './stage.js';
import type { Timeline } from './timeline.js';

/** A write has the 3 s between these two to land. Faults that delay one must be shorter. */
const LEASE_FLAGS = [
  '--leader-elect-lease-duration=10s',
  '--leader-elect-renew-deadline=7s',
  '--leader-elect-retry-period=1s',
];

/** One copy of the program, behind a fault proxy of its own. */
export class Replica {
  /** When it last said that it had won the Lease, or 0 if its present process never has. */
  electedAtMs = 0;
  /** Set if a process ends unasked. */
  crash?: string;
  #process?: ManagerProcess;

  constructor(
    readonly name: string,
    readonly proxy: FaultProxy,
    private readonly context: { cluster: Cluster; timeline: Timeline; program: string },
  ) {
    context.cluster.defer(() => this.stop('SIGKILL'));
  }

  start(): void {
    const { cluster, timeline, program } = this.context;
    const started = (this.#process = startManager(cluster, {
      controllers: BESIDE_GO,
      kubeconfig: this.proxy.kubeconfig,
      flags: [...MANAGER_FLAGS, ...LEASE_FLAGS],
      nodeArguments: [program],
    }));
    createInterface({ input: started.child.stderr }).on('line', (line) => {
      timeline.note(this.name, line);
      if (line.includes('Became the leader')) this.electedAtMs = performance.now();
    });
    void started.exited.then((status) => {
      if (this.#process === started) this.crash = `${this.name} exited with status ${status}`;
    });
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.#process?.child.kill(signal);
  }

  async stop(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    const stopping = this.#process;
    this.#process = undefined;
    await stopping?.stop(signal);
    this.electedAtMs = 0;
  }
}
