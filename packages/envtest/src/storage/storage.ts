import type { PersistentVolume } from '@kcm/core';
import type { ClusterHandle } from '../cluster-handle.js';
import { simulatedAttacher } from './attacher.js';
import { createBoundClaim, type BoundClaimOptions } from './bound-claim.js';
import { ensureClass, simulatedDefaultClass } from './default-class.js';
import { Hindrances, type StorageMatch, type StorageOperation } from './hindrances.js';
import { simulatedProvisioner } from './provisioner.js';
import { simulatedVolumeReporter } from './volume-reporter.js';

export interface StorageOptions {
  /** Whether VolumeAttachments of any driver are confirmed and released. Default: true. */
  readonly attacher?: boolean;
  /** Whether ready nodes report their pods' CSI, Fibre Channel and iSCSI claims in `volumesInUse`. Default: true. */
  readonly kubelets?: boolean;
  /** Whether volumes of the driver `csi.envtest.example` are made, grown and deleted for the binder. Default: true. */
  readonly provisioner?: boolean;
  /**
   * Whether claims that name no class get `envtest`, a class of that driver. With `true` they do once the binder has
   * found nothing else for them. With `'marked'` it is the cluster's default, unless there is one. Default: as `provisioner`.
   */
  readonly defaultClass?: boolean | 'marked';
}

/** A simulated CSI attacher, provisioner and resizer, and the part of kubelet that reports volumes. */
export interface SimulatedStorage {
  /** Makes a claim and a PersistentVolume that are bound to each other, and returns the latter. */
  provision(options: BoundClaimOptions): Promise<PersistentVolume>;
  /** Keeps matching operations from finishing until the returned function is called. */
  hold(operation: StorageOperation, match?: StorageMatch): () => void;
  /** Has the attacher report an error for matching operations until the returned function is called. */
  fail(operation: 'attach' | 'detach', match: StorageMatch, message: string): () => void;
  /** Stopping the cluster does this too. */
  stop(): Promise<void>;
}

/**
 * Plays the other side of the storage controllers.
 *
 * ```ts
 * const storage = await simulateStorage(cluster);
 * const volume = await storage.provision({ namespace, name: 'data' });
 * const unmount = storage.hold('unmount', { volume: volume.metadata.name });
 * ```
 */
export async function simulateStorage(
  cluster: Pick<ClusterHandle, 'client' | 'kubeconfig' | 'run'>,
  {
    attacher = true,
    kubelets = true,
    provisioner = true,
    defaultClass = provisioner,
  }: StorageOptions = {},
): Promise<SimulatedStorage> {
  const hindrances = new Hindrances();
  const controllers = [
    ...(attacher ? [simulatedAttacher(hindrances)] : []),
    ...(kubelets ? [simulatedVolumeReporter(hindrances)] : []),
    ...(provisioner ? [simulatedProvisioner(hindrances)] : []),
    ...(defaultClass === true ? [simulatedDefaultClass] : []),
  ];
  if (defaultClass) await ensureClass(cluster.client, defaultClass === 'marked');
  const running = await cluster.run(controllers, {
    kubeconfig: cluster.kubeconfig,
    useServiceAccountCredentials: false,
    userAgent: 'envtest',
    fieldManager: 'envtest',
  });
  return {
    provision: (options) => createBoundClaim(cluster.client, options),
    hold: (operation, match) => hindrances.add({ ...match, operation }),
    fail: (operation, match, error) => hindrances.add({ ...match, operation, error }),
    stop: () => running.stop(),
  };
}
