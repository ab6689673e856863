import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { freePort, type Cluster } from '@kcm/envtest';
import { kubeadmFlags } from './kubeadm.js';
import { cpuSecondsOf, memoryMiBOf } from './proc.js';

const PROGRAM = fileURLToPath(
  new URL('../../apps/kube-controller-manager/bin/kube-controller-manager.js', import.meta.url),
);
const QUIET = { forMs: 2000, cpuSeconds: 0.1, giveUpMs: 300_000 };

export const IMPLEMENTATIONS = ['go', 'ours'] as const;
export type Implementation = (typeof IMPLEMENTATIONS)[number];

export const UNLIMITED = ['--kube-api-qps=10000', '--kube-api-burst=10000'];

/** One manager process with kubeadm's command line, measured through /proc. */
export class Contender {
  readonly startedAt = performance.now();
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  #log = '';

  private constructor(command: string[]) {
    const [program = '', ...args] = command;
    // Either runtime takes settings from the environment, such as GOGC or NODE_EXTRA_CA_CERTS.
    this.#child = spawn(program, args, { env: {}, stdio: ['ignore', 'ignore', 'pipe'] });
    this.#child.stderr?.on('data', (text) => (this.#log = (this.#log + String(text)).slice(-8000)));
    this.#exited = once(this.#child, 'close');
  }

  static async start(
    cluster: Cluster,
    implementation: Implementation,
    flags: readonly string[] = [],
  ): Promise<Contender> {
    const { controllerManager } = cluster.binaries;
    if (!controllerManager) throw new Error("Go's kube-controller-manager was not found");
    const plugins = `--flex-volume-plugin-dir=${mkdtempSync(join(cluster.directory, 'plugins-'))}`;
    const contender = new Contender([
      ...(implementation === 'go' ? [controllerManager, plugins] : ourCommand()),
      ...kubeadmFlags(cluster),
      `--secure-port=${await freePort()}`,
      ...flags,
    ]);
    cluster.defer(() => contender.stop('SIGKILL'));
    return contender;
  }

  /** The end of what it has logged. */
  get log(): string {
    return this.#log;
  }

  get cpuSeconds(): number {
    return cpuSecondsOf(this.#pid);
  }

  get rssMiB(): number {
    return memoryMiBOf(this.#pid, 'VmRSS');
  }

  get peakRssMiB(): number {
    return memoryMiBOf(this.#pid, 'VmHWM');
  }

  /** Waits until it uses less than 5% of a core. */
  async quiet(): Promise<void> {
    for (let waitedMs = 0; waitedMs < QUIET.giveUpMs; waitedMs += QUIET.forMs) {
      const before = this.cpuSeconds;
      await sleep(QUIET.forMs);
      if (this.cpuSeconds - before < QUIET.cpuSeconds) return;
    }
    throw new Error(`the manager never went quiet:\n${this.#log}`);
  }

  /** The CPU seconds that it spends during `work`, and afterwards until it is quiet. */
  async cpuFor(work: () => Promise<unknown>): Promise<number> {
    const before = this.cpuSeconds;
    await work();
    await this.quiet();
    return this.cpuSeconds - before;
  }

  /** Resolves as `work` does, but rejects if the manager ends first. */
  during<T>(work: Promise<T>): Promise<T> {
    const ended = this.#exited.then(() => Promise.reject(this.#endedError()));
    return Promise.race([work, ended]);
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.#child.kill(signal);
    await this.#exited;
  }

  get #pid(): number | undefined {
    if (this.#child.exitCode !== null) throw this.#endedError();
    return this.#child.pid;
  }

  #endedError(): Error {
    return new Error(`the manager has ended:\n${this.#log}`);
  }
}

/** $KCM_BENCH_NODE is the Node to run it on, with any arguments, such as `node --cpu-prof`. */
function ourCommand(): string[] {
  return [...(process.env.KCM_BENCH_NODE?.split(' ') ?? [process.execPath]), PROGRAM];
}
