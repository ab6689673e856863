import {
  allow,
  defineCustomController,
  Nodes,
  subresource,
  VolumeAttachments,
  type Queue,
} from '@kcm/core';
import { explain } from './explanations.js';
import { serveMetrics } from './metrics.js';
import { NodeWriter, type Wakers } from './node-writer.js';
import { options } from './options.js';
import { Strays } from './strays.js';
import type { World } from './survey.js';
import { Triggers } from './triggers.js';
import { VolumeReconciler } from './volume-reconciler.js';
import { watches } from './watches.js';

const WORKERS = 10;
const MAX_BACKOFF_MS = 60_000;

/** Attaches volumes to the nodes whose pods need them, and detaches them when that is safe. */
export const attachDetachController = defineCustomController({
  name: 'persistentvolume-attach-detach-controller',
  aliases: ['attachdetach'],
  serviceAccount: 'attachdetach-controller',
  eventSource: 'attachdetach-controller',
  options,
  watches,
  permissions: [
    allow(Nodes, 'get'),
    allow(subresource(Nodes, 'status'), 'patch'),
    allow(VolumeAttachments, 'get', 'create', 'delete'),
  ],
  async start(term) {
    const { caches } = term;
    const maxBackoffMs = Math.min(MAX_BACKOFF_MS, term.options.reconcileSyncPeriodMs);
    const volumes: Queue = term.queue({
      name: 'attachdetach_volumes',
      workers: WORKERS,
      maxBackoffMs,
      laneOf: (volumeName) => volumeName,
      reconcile: (volumeName, pass) => reconciler.reconcile(volumeName, pass),
    });
    const nodes: Queue = term.queue({
      name: 'attachdetach_nodes',
      workers: WORKERS,
      maxBackoffMs,
      reconcile: (nodeName, { api }) => writer.reconcile(nodeName, api),
    });
    let isStarting = true;
    const wakers: Wakers = {
      wakeVolume: (name) => {
        volumes.add(name, isStarting);
      },
      wakeNode: (name) => {
        nodes.add(name);
      },
    };
    const writer = new NodeWriter(caches.nodes, wakers);
    const world: World = { ...term, memory: new Map(), strays: new Strays(caches), writer };
    const countForced = serveMetrics(term, world);
    const reconciler = new VolumeReconciler(world, { ...term, queue: volumes, countForced });
    term.onExplain((resource, at) => explain(resource, at, world, { volumes, nodes }));
    await new Triggers(world, wakers).start();
    isStarting = false;
  },
});
