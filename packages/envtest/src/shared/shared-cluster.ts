import { readFile } from 'node:fs/promises';
import type * as core from '@kcm/core';
import { ClusterHandle, connectTo } from '../cluster-handle.js';
import { startCluster, type Cluster, type ClusterOptions } from '../cluster.js';
import { filesIn } from '../control-plane/apiserver-flags.js';
import type { Address } from '../control-plane/control-plane.js';
import type { consistently, eventually } from '../eventually.js';
import { fetchDecisions, serveDecisions } from './shared-decisions.js';

/** The type of the global `envtest` that the jest preset gives each test file. */
export interface JestGlobal {
  /** Whatever a file starts through it is stopped when that file ends. */
  readonly cluster: ClusterHandle;
  readonly eventually: typeof eventually;
  readonly consistently: typeof consistently;
  /** The exports of `@kcm/core`. */
  readonly core: typeof core;
}

/**
 * Starts a cluster and notes it in $KCM_ENVTEST_CLUSTER, so that test files in this process or its
 * children find it with `sharedCluster`. Call it from a test runner's global set-up.
 */
export async function shareCluster(options?: ClusterOptions): Promise<Cluster> {
  const cluster = await startCluster(options);
  await serveDecisions(cluster);
  process.env.KCM_ENVTEST_CLUSTER = cluster.directory;
  cluster.defer(() => delete process.env.KCM_ENVTEST_CLUSTER);
  return cluster;
}

/** Connects to the cluster of `shareCluster` or the jest preset. Its `stop` leaves that running. */
export async function sharedCluster(): Promise<ClusterHandle> {
  const directory = process.env.KCM_ENVTEST_CLUSTER;
  if (!directory) {
    throw new Error(
      "no cluster is shared: use jest's `preset: '@kcm/envtest'`, or call shareCluster in a global set-up",
    );
  }
  const address = JSON.parse(await readFile(filesIn(directory).address, 'utf8')) as Address;
  const cluster = new ClusterHandle(address, await connectTo(address.kubeconfigs.admin));
  cluster.runs.elsewhere = (subject) => fetchDecisions(directory, subject);
  return cluster;
}
