import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import { Events, Nodes, PersistentVolumes, Pods, VolumeAttachments } from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { consistently, eventually, simulateStorage, startCluster } from '@kcm/envtest';
import { Registry } from 'prom-client';
import { attachDetachController } from './controller.js';
import { MANAGED_ANNOTATION } from './nodes/node-state.js';

export const DRIVER = 'csi.envtest.example';

/**
 * One cluster for a file, whose tests run in turn. Each gets nodes `a` and `b`, the claim `data`, and
 * the controller on a virtual clock behind a fault proxy. The test plays kubelet.
 */
export function useStage() {
  let cluster;
  let storage;
  let running;
  let proxy;
  beforeAll(async () => {
    cluster = await startCluster();
    storage = await simulateStorage(cluster, { kubelets: false });
  });
  afterAll(() => cluster?.stop());
  afterEach(async () => {
    proxy?.heal();
    await running?.stop();
    const { client } = cluster;
    for (const kind of [Pods, Nodes, VolumeAttachments]) {
      const { items } = await client.list(kind);
      await Promise.all(
        items.map(({ metadata }) => client.delete(kind, metadata, { gracePeriodSeconds: 0 })),
      );
    }
    await eventually(async () => expect((await client.list(VolumeAttachments)).items).toEqual([]));
  });

  return async ({ options = {}, claim = {} } = {}) => {
    const { client } = cluster;
    const namespace = await cluster.namespace();
    const pv = `${namespace}-data`;
    proxy = await cluster.proxy();
    const setStatus = (name, status) =>
      client.patch(Nodes, { name }, { status }, { subresource: 'status' });
    const stage = {
      ...{ cluster, client, storage, proxy, namespace, pv, setStatus },
      clock: new VirtualClock(),
      volume: `kubernetes.io/csi/${DRIVER}^${pv}`,
      async start(more = {}) {
        stage.registry = new Registry();
        const { clock, registry } = stage;
        const settings = { kubeconfig: proxy.kubeconfig, clock, registry, ...more };
        running = await cluster.run([attachDetachController.with(options)], settings);
      },
      stop: () => running.stop(),
      idle: () => eventually(() => running.manager.status().isIdle),
      notes: (kind, name) =>
        running.manager
          .explain(kind, { namespace: kind.namespaced ? namespace : undefined, name })
          .flatMap(({ notes }) => notes)
          .join('\n'),
      /** Waits until the controller has seen something, and has acted on it. */
      async untilSaid(pattern, kind = PersistentVolumes, name = pv) {
        await eventually(() => expect(stage.notes(kind, name)).toMatch(pattern));
        await stage.idle();
      },
      node: (name) =>
        client.create(Nodes, {
          metadata: { name, annotations: { [MANAGED_ANNOTATION]: 'true' } },
          status: { conditions: [{ type: 'Ready', status: 'True' }] },
        }),
      setReady: (name, status) => setStatus(name, { conditions: [{ type: 'Ready', status }] }),
      report: (name, ...volumesInUse) => setStatus(name, { volumesInUse }),
      pod(name, nodeName, claimName = 'data') {
        const volumes = [{ name: 'v', persistentVolumeClaim: { claimName } }];
        const spec = { nodeName, containers: [{ name: 'app', image: 'app' }], volumes };
        return client.create(Pods, { metadata: { namespace, name }, spec });
      },
      removePod: (name) => client.delete(Pods, { namespace, name }, { gracePeriodSeconds: 0 }),
      attachments: async () => (await client.list(VolumeAttachments)).items,
      events: async () => (await client.list(Events, { namespace })).items,
      /** Which nodes have an attachment (`a`, or `a!` if terminating), and which have an entry. */
      async state() {
        const [attachments, nodes] = await Promise.all([stage.attachments(), client.list(Nodes)]);
        return {
          attached: attachments
            .map(({ spec, metadata }) => spec.nodeName + (metadata.deletionTimestamp ? '!' : ''))
            .sort()
            .join(),
          listed: nodes.items
            .flatMap(({ metadata, status }) => (status.volumesAttached ? [metadata.name] : []))
            .join(),
        };
      },
      /** Keeps the clock moving in small steps, for the sake of back-offs. */
      until: (attached, listed) =>
        eventually(async () => {
          await stage.clock.advance(100);
          expect(await stage.state()).toEqual({ attached, listed });
        }),
      stays: (attached, listed) =>
        consistently(async () => expect(await stage.state()).toEqual({ attached, listed }), {
          forMs: 250,
        }),
      /** Attaches the volume to `a` for the pod `db`. */
      async attach() {
        await stage.pod('db', 'a');
        await stage.until(claim.source?.fc ? '' : 'a', 'a');
      },
    };
    await Promise.all([
      stage.node('a'),
      stage.node('b'),
      storage.provision({ namespace, name: 'data', ...claim }),
    ]);
    await stage.start();
    return stage;
  };
}
