import {
  inParallel,
  onAbort,
  pause,
  systemClock,
  type ConnectedClient,
  type Controller,
  type ManagerOptions,
} from '@kcm/core';
import { findBinaries, type FindOptions } from './binaries/find.js';
import { ClusterHandle, connectTo } from './cluster-handle.js';
import type { ApiserverOptions } from './control-plane/apiserver-flags.js';
import { ControlPlane } from './control-plane/control-plane.js';
import {
  adaptedTo,
  asControllerManager,
  untilSchedulable,
  withKeys,
} from './controller-manager.js';
import type { ManifestSource } from './manifests/read.js';
import { SimulatedNodes } from './nodes/simulated-nodes.js';
import type { Running } from './run.js';

export interface ClusterOptions extends ApiserverOptions, FindOptions {
  /** How many simulated nodes to start with. Default: none. */
  readonly nodes?: number;
  /** Has the real kube-scheduler bind pods, instead of the simulated nodes. Default: only with `controllerManager`. */
  readonly scheduler?: boolean;
  /**
   * The cluster's own controllers: `controllers` from `@kcm/controllers`, or some of them. It turns
   * on the admission plugins that go with them, and the real scheduler if its program is at hand.
   */
  readonly controllerManager?: readonly Controller[];
  /** Options for the manager that runs those. */
  readonly controllerManagerOptions?: ManagerOptions;
  /** Controllers to run, as `cluster.run` does. */
  readonly controllers?: readonly Controller[];
  /** CustomResourceDefinitions to install: files, folders, text or objects. */
  readonly crds?: ManifestSource;
  /** Gives up the start. It has no effect afterwards. */
  readonly signal?: AbortSignal;
}

/** What etcd held at one moment. */
export interface EtcdSnapshot {
  /** Puts etcd back to that moment, resourceVersions included, and restarts the apiserver. */
  restore(): Promise<void>;
}

/** A cluster whose processes are ours. `stop` ends them and removes their files. */
export class Cluster extends ClusterHandle {
  readonly nodes: SimulatedNodes;
  readonly #plane: ControlPlane;
  #running?: Running;
  #controllerManager?: Running;

  private constructor(plane: ControlPlane, client: ConnectedClient, options: ClusterOptions) {
    super(plane.address, client);
    this.#plane = plane;
    this.defer(() => plane.stop());
    const asAdmin = {
      kubeconfig: this.kubeconfig,
      useServiceAccountCredentials: false,
      userAgent: 'envtest',
      fieldManager: 'kubelet',
      freeze: false,
    };
    const run = (controller: Controller): Promise<unknown> => this.run([controller], asAdmin);
    this.nodes = new SimulatedNodes(client, run, !options.scheduler, plane.kubelet.port);
    this.defer(() => this.nodes.stop());
  }

  /** @internal Use `startCluster`. */
  static async start(plane: ControlPlane, options: ClusterOptions): Promise<Cluster> {
    const { crds, nodes = 0, controllers = [], signal } = options;
    const cluster = new Cluster(plane, await connectTo(plane.address.kubeconfigs.admin), options);
    const unlink = onAbort(signal, () => void cluster.stop().catch(() => undefined));
    try {
      if (crds) await cluster.apply(crds);
      const names = Array.from({ length: nodes }, (_, index) => `node-${index + 1}`);
      await inParallel(names, (name) => cluster.nodes.add(name));
      if (options.controllerManager) await cluster.#manage(options.controllerManager, options);
      if (controllers.length > 0) cluster.#running = await cluster.run(controllers);
      signal?.throwIfAborted();
      return cluster;
    } catch (error) {
      await cluster.stop();
      throw signal?.aborted ? signal.reason : error;
    } finally {
      unlink();
    }
  }

  /** The controllers given to `startCluster`, if there were any. */
  get running(): Running | undefined {
    return this.#running;
  }

  /** What the option `controllerManager` started. */
  get controllerManager(): Running | undefined {
    return this.#controllerManager;
  }

  /** For measuring or signalling the programs. */
  get pids(): { readonly etcd?: number; readonly apiserver?: number } {
    return { etcd: this.#plane.etcd.pid, apiserver: this.#plane.apiserverPid };
  }

  /** For storing what the apiserver would refuse to. */
  get etcdUrl(): string {
    return this.#plane.etcd.url;
  }

  /** Kills the apiserver, as a crash would. */
  stopApiserver(): Promise<void> {
    return this.#plane.stopApiserver();
  }

  /** Starts it again on the same port, and waits until it is ready. */
  startApiserver(): Promise<void> {
    return this.#plane.startApiserver();
  }

  async restartApiserver({ downForMs = 0 }: { readonly downForMs?: number } = {}): Promise<void> {
    await this.stopApiserver();
    await pause(systemClock, downForMs, this.stopped);
    await this.startApiserver();
  }

  async snapshotEtcd(): Promise<EtcdSnapshot> {
    const { etcd } = this.#plane;
    const snapshot = await etcd.snapshot();
    return {
      restore: async () => {
        await this.stopApiserver();
        await etcd.restore(snapshot, this.stopped);
        await this.startApiserver();
      },
    };
  }

  async #manage(controllers: readonly Controller[], options: ClusterOptions): Promise<void> {
    this.#controllerManager = await this.run(
      controllers.map((controller) => withKeys(controller, this.directory)),
      { ...asControllerManager(this.directory), ...options.controllerManagerOptions },
    );
    this.runs.markAsBackground(this.#controllerManager);
    await untilSchedulable(this, controllers);
  }
}

/** Starts etcd and kube-apiserver on free loopback ports. If it fails, nothing is left behind. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const { nodes = 0 } = options;
  if (!Number.isInteger(nodes) || nodes < 0) {
    throw new TypeError(`nodes must be a whole number, not ${nodes}`);
  }
  if (options.controllerManager && !Array.isArray(options.controllerManager)) {
    throw new TypeError(
      "controllerManager must be a list, such as `controllers` from '@kcm/controllers'",
    );
  }
  const binaries = await findBinaries(options);
  const adapted = adaptedTo(binaries, options);
  return Cluster.start(await ControlPlane.start(binaries, adapted), adapted);
}
