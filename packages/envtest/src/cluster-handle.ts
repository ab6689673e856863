import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import {
  childOf,
  connect,
  Events,
  Namespaces,
  ServiceAccounts,
  type ConnectedClient,
  onAbort,
  type Controller,
  type KubeObject,
  type ObjectName,
  type View,
  type WholeObject,
} from '@kcm/core';
import type { Operator } from '@kcm/core/operator';
import { stringify } from 'yaml';
import type { Binaries } from './binaries/find.js';
import { filesIn } from './control-plane/apiserver-flags.js';
import { AuditLog, type AuditedRequest } from './control-plane/audit.js';
import type { Address } from './control-plane/control-plane.js';
import { writeKubeconfig } from './control-plane/kubeconfig.js';
import { clientPair, type KeyPair } from './control-plane/pki.js';
import { eventually, type EventuallyOptions } from './eventually.js';
import { kubectl } from './kubectl.js';
import { applyManifests } from './manifests/apply.js';
import { readManifests, type ManifestSource } from './manifests/read.js';
import { runOperator, type RunningOperator, type RunOperatorOptions } from './operator.js';
import { FaultProxy } from './proxy/fault-proxy.js';
import { ensureRole } from './roles.js';
import { launch, type Running, type RunOptions } from './run.js';
import { Runs, type Subject } from './runs.js';
import { untilStarted } from './until-started.js';

/** Someone with no permissions until a role is bound to them. */
export interface User {
  /** The path of their kubeconfig. */
  readonly kubeconfig: string;
  readonly client: ConnectedClient;
}

/** A client that ignores proxy settings in the environment. */
export function connectTo(kubeconfig: string): Promise<ConnectedClient> {
  return connect({ kubeconfig, env: {}, userAgent: 'envtest', fieldManager: 'envtest' });
}

/** What a test can do with a running cluster, whoever started it. */
export class ClusterHandle implements AsyncDisposable {
  /** The apiserver's URL. */
  readonly server: string;
  /** The path of the admin's kubeconfig. */
  readonly kubeconfig: string;
  /** The path of a kubeconfig for the user `system:kube-controller-manager`. */
  readonly managerKubeconfig: string;
  /** A temporary directory that goes with the cluster. Each program's log is there. */
  readonly directory: string;
  readonly binaries: Binaries;
  /** In PEM: the cluster's authority, and a pair for a webhook or other server on loopback. */
  readonly tls: KeyPair & { readonly ca: string };

  /** @internal */
  readonly runs = new Runs();

  readonly #address: Address;
  readonly #audit: AuditLog;
  readonly #life = childOf(undefined);
  readonly #cleanups: (() => unknown)[] = [];
  #stopping?: Promise<void>;

  /** @internal Use `startCluster` or `sharedCluster`. */
  constructor(
    address: Address,
    /** Acts as the admin. */
    readonly client: ConnectedClient,
  ) {
    this.#address = address;
    this.#audit = new AuditLog(filesIn(address.directory).auditLog);
    this.server = address.server;
    this.kubeconfig = address.kubeconfigs.admin;
    this.managerKubeconfig = address.kubeconfigs.manager;
    this.directory = address.directory;
    this.binaries = address.binaries;
    this.tls = { ...address.serving, ca: address.authority.cert };
  }

  /** Makes a namespace that no other test uses, and returns its name. */
  async namespace(prefix = 'test'): Promise<string> {
    const draft = { metadata: { generateName: `${prefix}-` } };
    const namespace = (await this.client.create(Namespaces, draft)).metadata.name;
    // Admission refuses pods until then.
    if (this.#address.makesAccounts) {
      await this.eventually(ServiceAccounts, { namespace, name: 'default' });
    }
    return namespace;
  }

  /** Runs kubectl as the admin and returns its output. A failure throws what it printed. */
  kubectl(...args: string[]): Promise<string> {
    return kubectl(this.#address, args, this.stopped);
  }

  /**
   * Creates or updates objects with server-side apply, and returns them as stored. Namespaces and
   * CRDs go first. `namespace` is for objects that name none, and defaults to `default`.
   */
  async apply(
    source: ManifestSource,
    { namespace = 'default' }: { readonly namespace?: string } = {},
  ): Promise<WholeObject[]> {
    return applyManifests(this.client, await readManifests(source), namespace);
  }

  /** Makes a user, who logs in with a client certificate. */
  async user(name: string, groups: readonly string[] = []): Promise<User> {
    const login = await clientPair(this.#address.authority, name, groups);
    const path = join(this.directory, `user-${randomUUID()}.kubeconfig`);
    const kubeconfig = await writeKubeconfig(path, { server: this.server, ca: this.tls.ca, login });
    const client = await connectTo(kubeconfig);
    this.defer(() => {
      client.close();
    });
    return { kubeconfig, client };
  }

  /** A kubeconfig (by default the admin's) loaded for `@kubernetes/client-node`. */
  async clientNodeConfig(kubeconfig = this.kubeconfig): Promise<KubeConfig> {
    // It takes most of a second to import, so only those who ask pay.
    const { KubeConfig } = await import('@kubernetes/client-node');
    const config = new KubeConfig();
    config.loadFromFile(kubeconfig);
    return config;
  }

  /**
   * Runs controllers in this process until they or the cluster are stopped, and resolves when they
   * have started. Each acts as its own service account: under its built-in role if there is one, and
   * otherwise with exactly the permissions that it declares. Caches are frozen and no rate is limited.
   * It fails if a kind that one of them watches is not served, as when its CRD is missing.
   */
  async run(controllers: readonly Controller[], options: RunOptions = {}): Promise<Running> {
    const { kubeconfig = this.managerKubeconfig, useServiceAccountCredentials = true } = options;
    if (useServiceAccountCredentials) {
      await Promise.all(controllers.map((controller) => ensureRole(this.client, controller)));
    }
    this.stopped.throwIfAborted();
    const running = launch(controllers, { ...options, kubeconfig, useServiceAccountCredentials });
    this.defer(() => running.stop());
    this.runs.add(running, options);
    await untilStarted(running, this, options);
    return running;
  }

  /**
   * Installs an operator from its generated manifests, and runs it in this process as `run` does. It
   * acts as its own account, under exactly the roles that it ships with, and holds its Lease.
   */
  runOperator(operator: Operator, options: RunOperatorOptions = {}): Promise<RunningOperator> {
    return runOperator(this, operator, options);
  }

  /** Starts a fault proxy for the user of `kubeconfig`, by default `managerKubeconfig`. */
  async proxy({
    kubeconfig = this.managerKubeconfig,
  }: { readonly kubeconfig?: string } = {}): Promise<FaultProxy> {
    const proxy = await FaultProxy.start(this, kubeconfig);
    this.defer(() => proxy.close());
    // Managers stop first, and would wait for the writes that it holds.
    onAbort(this.stopped, () => {
      proxy.heal();
    });
    return proxy;
  }

  /** Every request answered so far, but the apiserver's own. It needs the option `audit`. */
  requests(): Promise<AuditedRequest[]> {
    return this.#audit.read();
  }

  /**
   * Waits until an object exists and `check` neither throws nor returns `false`, and returns the
   * object. A failure shows it as last seen, its events, and what controllers last decided.
   */
  eventually<T extends KubeObject>(
    view: View<T>,
    at: ObjectName,
    check: (object: T) => unknown = () => true,
    options: Omit<EventuallyOptions, 'explain'> = {},
  ): Promise<T> {
    let seen: T | undefined;
    const look = async (): Promise<T> => {
      const object = (seen = await this.client.get(view, at));
      if (!object) throw new Error(`there is no ${view.kind} named ${at.name}`);
      if ((await check(object)) === false) throw new Error(`this returned false: ${String(check)}`);
      return object;
    };
    const explain = (): Promise<string> => this.#describe(view, at, seen);
    return eventually(look, { signal: this.stopped, ...options, explain });
  }

  /**
   * The errors and latest decisions of the controllers that run here, in one namespace or in all.
   * Give it to `eventually` as `explain`.
   */
  explain({ namespace }: { readonly namespace?: string } = {}): Promise<string> {
    return this.runs.describe({ namespace });
  }

  /** Has `stop` call `cleanup`, before it undoes anything that was set up earlier. */
  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** Ends whatever was started through this object. Calling it again does no harm. */
  stop(): Promise<void> {
    return (this.#stopping ??= this.#stop());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  /** Aborts when `stop` is called. */
  get stopped(): AbortSignal {
    return this.#life.signal;
  }

  async #stop(): Promise<void> {
    this.#life.abort(new Error('the cluster has been stopped'));
    const errors: unknown[] = [];
    for (const cleanup of this.#cleanups.toReversed()) {
      await Promise.resolve()
        .then(cleanup)
        .catch((error: unknown) => errors.push(error));
    }
    this.client.close();
    if (errors.length > 0) throw errors[0];
  }

  async #describe(view: View, at: ObjectName, seen: KubeObject | undefined): Promise<string> {
    const { items } = await this.client.list(Events, { namespace: at.namespace });
    const events = items
      .filter(({ involvedObject: { kind, name } }) => kind === view.kind && name === at.name)
      .map(({ type = '', reason = '', message = '', count = 1 }) => {
        return `  ${type} ${reason}: ${message}${count > 1 ? ` (${count} times)` : ''}`;
      });
    const shown =
      view.kind === 'Secret' ? seen && { metadata: seen.metadata, data: '(hidden)' } : seen;
    const object = shown ? `${stringify(shown)}\n` : '';
    const objects: Subject['objects'] = [
      { kind: view.kind, name: at.name },
      ...(seen?.metadata.ownerReferences ?? []),
    ];
    const decisions = await this.runs.describe({ namespace: at.namespace, objects });
    return [`${object}Events:\n${events.join('\n') || '  none'}`, decisions].join('\n\n').trimEnd();
  }
}
