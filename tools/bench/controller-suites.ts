import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ConfigMaps,
  HorizontalPodAutoscalers,
  inParallel,
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  timestamp,
  type ObjectName,
  type View,
} from '@kcm/core';
import { eventually, simulateMetrics, simulateStorage } from '@kcm/envtest';
import { writeEntries, type Entry } from './etcd.js';
import { secondsFor } from './results.js';
import { PATIENCE, Stage } from './stage.js';
import { counted, type Suite } from './suite.js';
import { nodeName, ORIGINAL } from './workload.js';

const IDLE_MS = 30_000;
const HPA_PERIOD_MS = 15_000;
const { namespace } = ORIGINAL;

/** An object as etcd can hold it. */
function stored(
  { apiVersion, kind, plural }: View,
  metadata: ObjectName & Record<string, unknown>,
  body = {},
): Entry {
  const assigned = { uid: randomUUID(), creationTimestamp: timestamp(Date.now()) };
  const key = ['/registry', plural, metadata.namespace ?? [], metadata.name].flat().join('/');
  const object = { apiVersion, kind, metadata: { ...assigned, ...metadata }, ...body };
  return { key: Buffer.from(key), value: Buffer.from(JSON.stringify(object)) };
}

export const dependents: Suite = ({ results, implementations, signal, sized }) =>
  Stage.run({}, signal, async (stage) => {
    const count = sized(10_000);
    for (const implementation of implementations) {
      const { metadata: owner } = await stage.client.create(ConfigMaps, {
        metadata: { namespace, name: implementation },
      });
      const ownerReferences = [
        { apiVersion: 'v1', kind: 'ConfigMap', name: owner.name, uid: owner.uid },
      ];
      const entries = Array.from({ length: count }, (_, i) =>
        stored(ConfigMaps, { namespace, name: `dependent-${i}`, ownerReferences }),
      );
      await writeEntries(stage.cluster.etcdUrl, entries);
      const manager = await stage.start(implementation);
      await manager.quiet();
      let left = count + 1;
      const { seen } = await stage.expect(
        ConfigMaps.select(),
        namespace,
        (_map, type) => type === 'DELETED' && --left === 0,
      );
      const seconds = await secondsFor(() =>
        Promise.all([seen, stage.client.delete(ConfigMaps, owner)]),
      );
      results.add(
        { name: `Collecting ${counted(count, 'dependents')}`, unit: 's', target: 1 },
        implementation,
        seconds,
      );
      await manager.stop();
    }
  });

function podWithVolume(serial: number): Entry[] {
  const name = `data-${serial}`;
  const claim = { namespace, name, uid: randomUUID() };
  const [accessModes, capacity, status] = [
    ['ReadWriteOnce'],
    { storage: '1Gi' },
    { phase: 'Bound' },
  ];
  const csi = { driver: 'csi.example', volumeHandle: name };
  const volumes = [{ name, persistentVolumeClaim: { claimName: name } }];
  const containers = [
    { name: 'c', image: 'database', volumeMounts: [{ name, mountPath: '/data' }] },
  ];
  return [
    stored(
      PersistentVolumes,
      { name },
      { spec: { csi, accessModes, capacity, claimRef: claim }, status },
    ),
    stored(PersistentVolumeClaims, claim, {
      spec: { accessModes, resources: { requests: capacity }, volumeName: name },
      status,
    }),
    stored(
      Pods,
      { namespace, name },
      { spec: { nodeName: nodeName(serial), containers, volumes }, status: { phase: 'Running' } },
    ),
  ];
}

export const volumes: Suite = ({ results, implementations, signal, sized }) =>
  Stage.run({}, signal, async (stage) => {
    const count = sized(5000);
    await writeEntries(
      stage.cluster.etcdUrl,
      Array.from({ length: count }, (_, i) => podWithVolume(i)).flat(),
    );
    await simulateStorage(stage.cluster, { kubelets: false });
    // Ours goes first, since Go takes many minutes to attach this many.
    for (const implementation of implementations.toReversed()) {
      const manager = await stage.start(implementation);
      await eventually(async () => {
        const { items } = await stage.client.list(Nodes.select('status.volumesAttached'));
        return items.flatMap(({ status }) => status?.volumesAttached ?? []).length === count;
      }, PATIENCE);
      await sleep(sized(IDLE_MS) / 3);
      const before = manager.cpuSeconds;
      await sleep(sized(IDLE_MS));
      const share = (100_000 * (manager.cpuSeconds - before)) / sized(IDLE_MS);
      results.add(
        { name: counted(count, 'idle attached volumes, CPU'), unit: '% of a core' },
        implementation,
        share,
      );
      await manager.stop();
    }
  });

export const autoscalers: Suite = ({ results, implementations, signal, sized }) =>
  Stage.run({ podsPerApp: 1 }, signal, async (stage) => {
    const count = sized(2000);
    await stage.fillTo(count);
    await simulateMetrics(stage.cluster, { apis: ['resource'] });
    await inParallel(stage.lend(count), (metadata) => {
      const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: metadata.name };
      return stage.client.create(HorizontalPodAutoscalers, {
        metadata,
        spec: { scaleTargetRef, maxReplicas: 5 },
      });
    });
    for (const implementation of implementations) {
      const manager = await stage.start(implementation);
      await sleep(3 * HPA_PERIOD_MS);
      const before = manager.cpuSeconds;
      const requests = await stage.requestsDuring(() => sleep(2 * HPA_PERIOD_MS));
      const seconds = requests
        .filter(({ subresource }) => subresource === 'scale')
        .map(({ time }) => time.slice(0, 19));
      const perSecond = new Map<string, number>();
      for (const second of seconds) perSecond.set(second, (perSecond.get(second) ?? 0) + 1);
      const figures = [
        ['evaluations per period', '', seconds.length / 2],
        ['evaluations in the busiest second', '', Math.max(...perSecond.values())],
        ['writes per period', '', requests.filter(({ verb }) => verb === 'update').length / 2],
        ['CPU per period', 's', (manager.cpuSeconds - before) / 2, 0.8],
      ] as const;
      for (const [name, unit, value, target] of figures) {
        results.add(
          { name: `${counted(count, 'autoscalers')}, ${name}`, unit, target },
          implementation,
          value,
        );
      }
      await manager.stop();
    }
  });
