import { createInterface } from 'node:readline';
import type { Cluster, FaultProxy } from '@kcm/envtest';
import { startManager, type ManagerProcess } from '../harness/manager-process.js';
import { isWrite } from './faults/scene.js';
import { managerFlags } from './stage.js';
import type { Timeline } from './timeline.js';

export interface ReplicaContext {
  readonly cluster: Cluster;
  readonly timeline: Timeline;
  /** Default: Go's manager. */
  readonly program?: string;
  /** The flags that time the Lease. */
  readonly lease: readonly string[];
}

/** One manager, behind a fault proxy of its own. */
export class Replica {
  /** When it last said that it had won the Lease, or 0 if its present process never has. */
  electedAtMs = 0;
  /** Set if a process ends unasked. */
  crash?: string;
  #process?: ManagerProcess;

  constructor(
    readonly name: string,
    readonly proxy: FaultProxy,
    private readonly context: ReplicaContext,
  ) {
    context.cluster.defer(() => this.stop('SIGKILL'));
  }

  start(): void {
    const { cluster, timeline, program, lease } = this.context;
    const started = (this.#process = startManager(cluster, {
      implementation: program ? 'ours' : 'go',
      controllers: ['*'],
      kubeconfig: this.proxy.kubeconfig,
      flags: [...managerFlags(cluster), ...lease],
      nodeArguments: program ? [program] : [],
    }));
    createInterface({ input: started.child.stderr }).on('line', (line) => {
      // Go has a thousand lines to say as it starts.
      if (program || !line.startsWith('I')) timeline.note(this.name, line);
      if (/Became the leader|successfully acquired lease/i.test(line))
        this.electedAtMs = performance.now();
    });
    void started.exited.then((status) => {
      if (this.#process === started) this.crash = `${this.name} exited with status ${status}`;
    });
  }

  /** Whether it has sent a write to an object of that name since then. */
  hasWritten(name: string, sinceMs: number): boolean {
    return this.proxy.requests.some(
      (request) => request.atMs > sinceMs && request.name === name && isWrite(request),
    );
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
