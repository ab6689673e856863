import { allow, byNode, defineCustomController, keyOf, Nodes, Pods, subresource } from '@kcm/core';
import { noExecuteTaints } from './countdown.js';
import { Evictor, options, watches } from './evictor.js';
import type { ToleratingPod } from './views.js';

/** Deletes the pods that do not tolerate their node's NoExecute taints, or no longer do. */
export const taintEvictionController = defineCustomController({
  name: 'taint-eviction-controller',
  serviceAccount: 'node-controller',
  watches,
  options,
  permissions: [
    allow(Nodes, 'get'),
    allow(Pods, 'get', 'delete'),
    allow(subresource(Pods, 'status'), 'patch'),
  ],
  async start(term) {
    const { nodes, pods } = term.caches;
    const evictor = new Evictor(term);
    const queue = term.queue({
      name: 'noexec_taint_pod',
      for: Pods,
      workers: 8,
      reconcile: (key, pass) => evictor.reconcile(key, pass),
    });
    const track = (pod: ToleratingPod): void => {
      if (evictor.track(pod)) queue.add(keyOf(pod.metadata));
    };
    pods.onChange(
      (pod, previous) => {
        if (pod) track(pod);
        else if (previous) evictor.forget(previous);
      },
      { keepsNothing: true },
    );
    await nodes.follow((node, previous) => {
      const tainted = [node, previous].find((one) => noExecuteTaints(one).length > 0);
      if (tainted) pods.by(byNode, tainted.metadata.name).forEach(track);
    });
  },
});
