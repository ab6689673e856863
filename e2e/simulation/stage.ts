import { connect, Manager, Nodes, type Controller } from '@kcm/core';
import { simulateStorage, StandaloneNodes, type Running } from '@kcm/envtest';
import { HEARTBEAT_MS, NODE_COUNT } from '../chaos/settings.js';
import type { Link } from './network.js';
import { NO_METRICS, SILENT } from './no-telemetry.js';
import { ATTACHING, NODE_IPAM, NODE_LIFECYCLE, type Scenario } from './scenarios.js';

/** Everyone but the manager: a user, and envtest's nodes and storage. No fault strikes their link. */
export async function startStage(
  { config: kubeconfig }: Link,
  { controllers, needsNoNodes }: Scenario,
) {
  const client = await connect({ kubeconfig });
  const run = async (simulated: readonly Controller[]) => {
    const rateLimit = { qps: 0, burst: 0 };
    const manager = new Manager(simulated, {
      kubeconfig,
      rateLimit,
      logger: SILENT,
      registry: NO_METRICS,
    });
    void manager.run();
    await manager.started;
    // Nothing is ever stopped: what a seed leaves behind does not run again.
    return { manager } as Running;
  };
  const nodes = new StandaloneNodes(client, (controller) => run([controller]), true);
  const heartbeatMs = controllers.includes(NODE_LIFECYCLE) ? HEARTBEAT_MS : 0;
  for (let index = 1; !needsNoNodes && index <= NODE_COUNT; index++) {
    const { metadata } = await nodes.add(`node-${index}`, { heartbeatMs });
    const spec = { podCIDR: `10.244.${index}.0/24` };
    if (!controllers.includes(NODE_IPAM)) await client.patch(Nodes, metadata, { spec });
  }
  const storage = controllers.includes(ATTACHING)
    ? await simulateStorage({ client, run, kubeconfig: '' }, { defaultClass: 'marked' })
    : undefined;
  return { client, nodes, storage };
}
