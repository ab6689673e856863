import { setTimeout as sleep } from 'node:timers/promises';
import {
  inParallel,
  PersistentVolumeClaims,
  PersistentVolumes,
  type KubeObject,
  type View,
} from '@kcm/core';
import { eventually, startCluster, type Cluster } from '@kcm/envtest';
import { Contender, UNLIMITED } from './contender.js';
import { PATIENCE } from './stage.js';
import { counted, type Suite } from './suite.js';

const SIZES = 50;
const READS = ['get', 'list', 'watch'];

const sizeOf = (serial: number): { storage: string } => ({ storage: `${1 + (serial % SIZES)}Gi` });
const common = { accessModes: ['ReadWriteOnce'], storageClassName: 'static' };

type Phased = KubeObject & { readonly status?: { readonly phase?: string } };

async function untilAllAre({ client }: Cluster, view: View<Phased>, phase: string): Promise<void> {
  await eventually(async () => {
    // Frequent lists would compete with the manager for the apiserver.
    await sleep(1000);
    return (await client.list(view)).items.every(({ status }) => status?.phase === phase);
  }, PATIENCE);
}

/** Binds claims to volumes that are already available. Each program gets a cluster of its own. */
export const binding: Suite = async ({ results, implementations, signal, sized }) => {
  const count = sized(2000);
  for (const implementation of implementations) {
    // As in a real cluster, claims get their finalizer from admission and not from the manager.
    const admission = ['StorageObjectInUseProtection'];
    await using cluster = await startCluster({ audit: true, admission, signal });
    const { client } = cluster;
    const manager = await Contender.start(cluster, implementation, UNLIMITED);
    await inParallel(Array(count).keys(), (i) =>
      client.create(PersistentVolumes, {
        metadata: { name: `volume-${i}` },
        spec: {
          ...common,
          capacity: sizeOf(i),
          csi: { driver: 'csi.example', volumeHandle: `${i}` },
        },
      }),
    );
    await untilAllAre(cluster, PersistentVolumes, 'Available');
    await manager.quiet();
    signal.throwIfAborted();

    const before = (await cluster.requests()).length;
    const cpuSeconds = await manager.cpuFor(async () => {
      await inParallel(Array(count).keys(), (i) =>
        client.create(PersistentVolumeClaims, {
          metadata: { namespace: 'default', name: `claim-${i}` },
          spec: { ...common, resources: { requests: sizeOf(i) } },
        }),
      );
      await untilAllAre(cluster, PersistentVolumeClaims, 'Bound');
    });
    const writes = (await cluster.requests())
      .slice(before)
      .filter(
        ({ userAgent, verb }) =>
          userAgent.startsWith('kube-controller-manager') &&
          !userAgent.endsWith('leader-election') &&
          !READS.includes(verb),
      );
    const name = `Binding ${counted(count, 'claims')}`;
    results.add({ name: `${name}, CPU`, unit: 's', target: 0.5 }, implementation, cpuSeconds);
    results.add({ name: `${name}, writes`, unit: '', target: 1 }, implementation, writes.length);
  }
};
