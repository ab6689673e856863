import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Shares } from './programs.js';

const COMMAND_TIMEOUT_MS = 20 * 60_000;
const NAMESPACES = ['--net', '--mount', '--uts', '--ipc', '--cgroup'];
/** Nothing is inherited, since Go's programs would obey a proxy setting. */
const ENVIRONMENT = {
  PATH: '/run/host/kubernetes/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin',
  HOME: '/root',
};

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const childOf = (pid: number): number =>
  Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));

/** A set of namespaces with containerd and kubelet in it, which kubeadm takes for a computer. */
export class Machine {
  constructor(
    readonly name: string,
    readonly address: string,
    /** Its first process, as the host sees it. */
    readonly pid: number,
    /** Where the host finds the machine's `/tmp`, `/var/log` and so on. */
    readonly directory: string,
    /** Kills every process at once, like a power cut, and removes the machine's files. */
    readonly destroy: () => Promise<void>,
  ) {}

  static async boot(name: string, address: string, shares: Shares): Promise<Machine> {
    const directory = mkdtempSync(join(tmpdir(), `kcm-${name}-`));
    const folders = Object.entries(shares).map(([share, folder]) => `${share}=${folder}`);
    const boot = ['bash', here('boot.sh'), directory, name, address, ...folders];
    // Detached, so that Ctrl-C ends only this process and the supervisor lives to clean up.
    const supervisor = spawn('bash', [here('supervise.sh'), directory, ...boot], {
      env: ENVIRONMENT,
      detached: true,
      stdio: ['pipe', 'ignore', 'pipe'],
    });
    const ended = once(supervisor, 'exit');
    const destroy = async (): Promise<void> => {
      supervisor.stdin.destroy();
      await ended;
    };
    let complaints = '';
    supervisor.stderr.on('data', (chunk: Buffer) => (complaints += chunk.toString()));
    // A boot that works says nothing.
    while (!existsSync(join(directory, 'booted'))) {
      await sleep(100);
      if (complaints === '' && supervisor.exitCode === null) continue;
      await destroy();
      throw new Error(`${name} did not boot:\n${complaints}`);
    }
    return new Machine(name, address, childOf(childOf(supervisor.pid!)), directory, destroy);
  }

  /** The command that opens a shell on the machine. */
  get shell(): string {
    return `nsenter --target ${this.pid} --pid ${NAMESPACES.join(' ')} env PATH=${ENVIRONMENT.PATH} bash`;
  }

  /** Runs a program on the machine, and resolves to its standard output. */
  run(command: readonly string[], input = ''): Promise<string> {
    return this.#enter(['--pid', ...NAMESPACES], command, input);
  }

  async write(path: string, content: string): Promise<void> {
    await this.run(['sh', '-c', 'mkdir -p "${0%/*}" && cat >"$0"', path], content);
  }

  /** Joins the two machines' bridges with a veth pair. The host's network never sees it. */
  async connect(other: Machine): Promise<void> {
    const add = `ip link add cable type veth peer name cable netns ${other.pid}`;
    // It stays in the host's PID namespace, where the other's process ID means something.
    await this.#enter(NAMESPACES, add.split(' '), '');
    for (const end of [this, other]) await end.run('ip link set cable master lan up'.split(' '));
  }

  #enter(namespaces: string[], command: readonly string[], input: string): Promise<string> {
    const args = [`--target=${this.pid}`, ...namespaces, '--', ...command];
    const options = { env: ENVIRONMENT, timeout: COMMAND_TIMEOUT_MS, maxBuffer: 2 ** 28 };
    return new Promise((resolve, reject) => {
      const { stdin } = execFile('nsenter', args, options, (cause, stdout, stderr) => {
        if (!cause) resolve(stdout);
        else reject(new Error(`${this.name}: ${command.join(' ')}\n${stdout}${stderr}`.trim()));
      });
      // A command that fails before it reads has its own, better error.
      stdin?.on('error', () => undefined).end(input);
    });
  }
}
