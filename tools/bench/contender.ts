import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Cluster } from '@kcm/envtest';

const PROGRAM = fileURLToPath(
  new URL('../../apps/kube-controller-manager/bin/kube-controller-manager.js', import.meta.url),
);
const SEVEN =
  'deployment,replicaset,endpointslice,garbagecollector,namespace,attachdetach,horizontalpodautoscaling';
/** Linux reports CPU time in hundredths of a second. */
const TICKS_PER_SECOND = 100;
const QUIET = { forMs: 2000, cpuSeconds: 0.1, giveUpMs: 300_000 };

export const IMPLEMENTATIONS = ['go', 'ours'] as const;
export type Implementation = (typeof IMPLEMENTATIONS)[number];

export const UNLIMITED = ['--kube-api-qps=10000', '--kube-api-burst=10000'];

/** One manager process with the seven controllers and otherwise its defaults, measured through /proc. */
export class Contender {
  readonly startedAt = performance.now();
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  #log = '';

  private constructor(command: string[]) {
    const [program = '', ...args] = command;
    this.#child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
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
      ...(implementation === 'go' ? [controllerManager, plugins] : [process.execPath, PROGRAM]),
      `--kubeconfig=${cluster.kubeconfig}`,
      `--controllers=${SEVEN}`,
      '--bind-address=127.0.0.1',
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
    const [user, system] = this.#proc('stat')
      .replace(/^.*\) /, '')
      .split(' ')
      .slice(11, 13);
    return (Number(user) + Number(system)) / TICKS_PER_SECOND;
  }

  get rssMiB(): number {
    return this.#memory('VmRSS');
  }

  get peakRssMiB(): number {
    return this.#memory('VmHWM');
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

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.#child.kill(signal);
    await this.#exited;
  }

  #memory(field: string): number {
    return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(this.#proc('status'))?.[1]) / 1024;
  }

  #proc(file: string): string {
    if (this.#child.exitCode !== null) throw new Error(`the manager has ended:\n${this.#log}`);
    return readFileSync(`/proc/${String(this.#child.pid)}/${file}`, 'utf8');
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
