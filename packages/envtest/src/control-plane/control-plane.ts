import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Binaries } from '../binaries/find.js';
import type { SearchOptions } from '../binaries/search.js';
import { apiserverFlags, filesIn, type ApiserverOptions } from './apiserver-flags.js';
import { AUDIT_POLICY } from './audit.js';
import { Daemon } from './daemon.js';
import { Etcd } from './etcd.js';
import { writeKubeconfig } from './kubeconfig.js';
import { KubeletEndpoint } from './kubelet-endpoint.js';
import { makeAuthority, makeKey, servingPair, type KeyPair } from './pki.js';
import { onFreePort } from './ports.js';
import { makeScratch, type Scratch } from './scratch.js';

const PROBE_TIMEOUT_MS = 5000;
const SYSTEM_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];
const USERS = {
  admin: 'admin,admin,system:masters',
  manager: 'system:kube-controller-manager,manager',
  scheduler: 'system:kube-scheduler,scheduler',
};
const ROLES = ['admin', 'manager', 'scheduler'] as const;
type Role = (typeof ROLES)[number];

/** All that it takes to use a control plane, as plain data that can cross to another process. */
export interface Address {
  readonly server: string;
  readonly directory: string;
  readonly binaries: Binaries;
  readonly kubeconfigs: Readonly<Record<Role, string>>;
  readonly authority: KeyPair;
  readonly serving: KeyPair;
  /** Whether a controller gives each namespace the service account that its pods need. */
  readonly makesAccounts: boolean;
}

export interface ControlPlaneOptions extends ApiserverOptions, SearchOptions {
  readonly scheduler?: boolean;
  readonly makesAccounts?: boolean;
}

interface Secrets extends Pick<Address, 'authority' | 'serving'> {
  readonly tokens: Readonly<Record<Role, string>>;
}

/** The processes and files of one cluster. */
export class ControlPlane {
  readonly etcd: Etcd;
  readonly kubelet: KubeletEndpoint;
  #port = 0;
  #apiserver?: Daemon;
  #scheduler?: Daemon;
  #stopped = false;

  private constructor(
    private readonly scratch: Scratch,
    private readonly binaries: Binaries,
    private readonly secrets: Secrets,
    private readonly options: ControlPlaneOptions,
  ) {
    this.etcd = new Etcd(binaries.etcd, scratch.path);
    this.kubelet = new KubeletEndpoint(secrets.serving);
  }

  /** Resolves when the apiserver is ready. If it fails, nothing is left. */
  static async start(binaries: Binaries, options: ControlPlaneOptions): Promise<ControlPlane> {
    const scheduler = options.scheduler && binaries.scheduler;
    if (options.scheduler && !scheduler) {
      throw new Error(
        `there is no kube-scheduler beside ${binaries.apiserver}: conda-forge's kubernetes-server has one`,
      );
    }
    const authority = await makeAuthority();
    const serving = await servingPair(authority);
    const tokens = { admin: randomUUID(), manager: randomUUID(), scheduler: randomUUID() };
    const scratch = await makeScratch(options.env?.TMPDIR || tmpdir(), 'kcm-envtest-');
    const plane = new ControlPlane(scratch, binaries, { authority, serving, tokens }, options);
    try {
      await plane.#writeFiles();
      await plane.kubelet.listen();
      await plane.etcd.start(options.signal);
      await onFreePort(async (port) => {
        plane.#port = port;
        await plane.#writeAddress();
        await plane.startApiserver(options.signal);
      });
      if (scheduler) await plane.#startScheduler(scheduler, options.signal);
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  get address(): Address {
    const directory = this.scratch.path;
    return {
      server: `https://127.0.0.1:${this.#port}`,
      directory,
      binaries: this.binaries,
      kubeconfigs: {
        admin: join(directory, 'admin.kubeconfig'),
        manager: join(directory, 'manager.kubeconfig'),
        scheduler: join(directory, 'scheduler.kubeconfig'),
      },
      authority: this.secrets.authority,
      serving: this.secrets.serving,
      makesAccounts: this.options.makesAccounts ?? false,
    };
  }

  get apiserverPid(): number | undefined {
    return this.#apiserver?.pid;
  }

  async startApiserver(signal?: AbortSignal): Promise<void> {
    const { directory } = this.address;
    if (this.#stopped) throw new Error('the cluster has been stopped');
    if (this.#apiserver) throw new Error('the apiserver is already running');
    const place = { directory, etcdUrl: this.etcd.url, port: this.#port };
    const flags = apiserverFlags(place, this.options);
    this.#apiserver = new Daemon(this.binaries.apiserver, flags, directory);
    try {
      await this.#apiserver.ready(() => this.#isReady(), signal);
    } catch (error) {
      this.#apiserver = undefined;
      throw error;
    }
  }

  async stopApiserver(): Promise<void> {
    await this.#apiserver?.kill();
    this.#apiserver = undefined;
  }

  async #startScheduler(program: string, signal?: AbortSignal): Promise<void> {
    const { directory, kubeconfigs } = this.address;
    const flags = [
      `--kubeconfig=${kubeconfigs.scheduler}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--v=3',
    ];
    const scheduler = (this.#scheduler = new Daemon(program, flags, directory));
    await scheduler.ready(
      () => Promise.resolve(scheduler.log().includes('Handlers synced')),
      signal,
    );
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([this.#scheduler?.kill(), this.stopApiserver(), this.etcd.stop()]);
    this.kubelet.close();
    await this.scratch.remove();
  }

  async #isReady(): Promise<boolean> {
    // The system namespaces are made in the background, and /readyz does not wait for them.
    for (const path of ['/readyz', ...SYSTEM_NAMESPACES.map((n) => `/api/v1/namespaces/${n}`)]) {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const options = {
          ca: this.secrets.authority.cert,
          headers: { authorization: `Bearer ${this.secrets.tokens.admin}` },
          agent: false,
          signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
        };
        get(this.address.server + path, options, resolve).on('error', reject);
      });
      if (response.resume().statusCode !== 200) return false;
    }
    return true;
  }

  async #writeFiles(): Promise<void> {
    const { authority, serving, tokens } = this.secrets;
    const files = filesIn(this.scratch.path);
    await writeFile(files.ca, authority.cert);
    await writeFile(files.caKey, authority.key);
    await writeFile(files.cert, serving.cert);
    await writeFile(files.key, serving.key);
    await writeFile(files.accountKey, await makeKey());
    await writeFile(files.tokens, ROLES.map((role) => `${tokens[role]},${USERS[role]}\n`).join(''));
    await writeFile(files.auditPolicy, JSON.stringify(AUDIT_POLICY));
  }

  async #writeAddress(): Promise<void> {
    const { server, directory, authority, kubeconfigs } = this.address;
    await writeFile(filesIn(directory).address, JSON.stringify(this.address));
    for (const role of ROLES) {
      const login = { token: this.secrets.tokens[role] };
      await writeKubeconfig(kubeconfigs[role], { server, ca: authority.cert, login });
    }
  }
}
