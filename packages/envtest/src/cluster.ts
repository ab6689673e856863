import { pause, systemClock, type ConnectedClient } from '@kcm/core';
import { findBinaries, type FindOptions } from './binaries/find.js';
import { ClusterHandle, connectTo } from './cluster-handle.js';
import type { ApiserverOptions } from './control-plane/apiserver-flags.js';
import { ControlPlane } from './control-plane/control-plane.js';
import type { ManifestSource } from './manifests/read.js';

export interface ClusterOptions extends ApiserverOptions, FindOptions {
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
  readonly #plane: ControlPlane;

  constructor(plane: ControlPlane, client: ConnectedClient) {
    super(plane.address, client);
    this.#plane = plane;
    this.defer(() => plane.stop());
  }

  /** For measuring or signalling the programs. */
  get pids(): { readonly etcd?: number; readonly apiserver?: number } {
    return { etcd: this.#plane.etcd.pid, apiserver: this.#plane.apiserverPid };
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
    await pause(systemClock, downForMs);
    await this.startApiserver();
  }

  async snapshotEtcd(): Promise<EtcdSnapshot> {
    const { etcd } = this.#plane;
    const snapshot = await etcd.snapshot();
    return {
      restore: async () => {
        await this.stopApiserver();
        await etcd.restore(snapshot);
        await this.startApiserver();
      },
    };
  }
}

/** Starts etcd and kube-apiserver on free loopback ports. If it fails, nothing is left behind. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const plane = await ControlPlane.start(await findBinaries(options), options);
  const cluster = new Cluster(plane, await connectTo(plane.address.kubeconfigs.admin));
  try {
    if (options.crds) await cluster.apply(options.crds);
    return cluster;
  } catch (error) {
    await cluster.stop();
    throw error;
  }
}
