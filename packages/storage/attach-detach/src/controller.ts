import {
  allow,
  defineCustomController,
  Nodes,
  subresource,
  VolumeAttachments,
  type Queue,
} from '@kcm/core';
import { NodeWriter, type Wakers } from './nodes/node-writer.js';
import { options } from './options.js';
import { UnknownAttachments } from './placement/unknown-attachments.js';
import type { TermState } from './placement/volume-state.js';
import { timeOperations } from './reporting/durations.js';
import { explain } from './reporting/explanations.js';
import { serveMetrics } from './reporting/metrics.js';
import { demandTriggers, followAttachments } from './triggers.js';
import { reconcileVolume } from './volume-reconciler.js';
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
    const { caches, clock } = term;
    let isStarting = true;
    const wakers: Wakers = {
      wakeVolume: (name) => {
        volumes.add(name, isStarting);
      },
      wakeNode: (name, delayMs = 0) => {
        nodes.addAfter(name, delayMs);
      },
    };
    const writer = new NodeWriter(caches.nodes, wakers, clock);
    const unknownAttachments = new UnknownAttachments(caches);
    const state: TermState = { ...term, memory: new Map(), unknownAttachments, writer };
    const countForced = serveMetrics(state);
    const time = timeOperations(state);
    const maxBackoffMs = Math.min(MAX_BACKOFF_MS, term.options.reconcileSyncPeriodMs);
    const volumes: Queue = term.queue({
      name: 'attachdetach_volumes',
      workers: WORKERS,
      maxBackoffMs,
      laneOf: (volumeName) => volumeName,
      triggers: demandTriggers(state),
      reconcile: (volumeName, pass) =>
        reconcileVolume(volumeName, { ...state, ...pass, countForced, time }),
    });
    const nodes: Queue = term.queue({
      name: 'attachdetach_nodes',
      workers: WORKERS,
      maxBackoffMs,
      reconcile: (nodeName, { api }) => writer.reconcile(nodeName, api),
    });
    term.onExplain((resource, at) => explain(resource, at, state, { volumes, nodes }));
    await followAttachments(state, wakers);
    isStarting = false;
  },
});
