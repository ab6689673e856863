import { formatCidr } from '@kcm/cidr';
import { allow, defineController, isAbsent, isTerminating, Nodes } from '@kcm/core';
import { Allocator } from './allocator.js';
import { poolObserver, samplePools } from './metrics.js';
import { options, poolsOf } from './options.js';

const RangedNodes = Nodes.select('spec.podCIDRs');
/** A node that waits for a range says so this often, since events expire. */
const REMINDER_MS = 300_000;

/** Gives each node a range of pod addresses from each of the cluster's ranges. */
export const nodeIpamController = defineController({
  name: 'node-ipam-controller',
  aliases: ['nodeipam'],
  serviceAccount: 'node-controller',
  eventSource: 'cidrAllocator',
  queueName: 'cidrallocator_node',
  for: RangedNodes,
  options,
  enabled: ({ allocateNodeCidrs }) => allocateNodeCidrs,
  validate: (settings) => void poolsOf(settings),
  permissions: [allow(Nodes, 'patch')],

  async setup({ caches, options, metrics, signal }, queue) {
    const allocator = new Allocator(poolsOf(options), poolObserver(metrics));
    const waiting = new Set<string>();
    samplePools(metrics, allocator.pools, signal);
    await caches.primary.follow((node, previous) => {
      const { name = '', uid = '' } = (node ?? previous)?.metadata ?? {};
      const ranges = node?.spec?.podCIDRs ?? [];
      // A node that shows no range keeps its reservation: the write may yet land. One that has
      // lost its range is from before a restore of etcd, and the range may be another's again.
      if (node && ranges.length === 0 && !previous?.spec?.podCIDRs?.length) return;
      waiting.delete(name);
      if (!allocator.record(uid, ranges)) return;
      for (const other of waiting) queue.add(other);
      waiting.clear();
    });
    return { allocator, waiting };
  },

  async reconcile(node, { api, events, explain, logger, state: { allocator, waiting } }) {
    const { name, uid } = node.metadata;
    const present = node.spec?.podCIDRs ?? [];
    for (const range of present.filter((one) => allocator.isForeign(one))) {
      const message = `Its pod range ${range} is not within --cluster-cidr, and is left as it is.`;
      explain(message);
      events.warning(Nodes, node, 'CIDROutOfRange', message);
      logger.warn({ node: name, range }, "A node's pod range is not within --cluster-cidr");
    }
    if (present.length > 0 || isTerminating(node)) return undefined;

    const report = (reason: string): void => {
      events.normal(Nodes, node, reason, `Node ${name} status is now: ${reason}`);
    };
    const reserved = allocator.reserve(uid);
    if ('full' in reserved) {
      const range = formatCidr(reserved.full.range);
      explain(`${range} is full, so it waits for another node to be deleted.`);
      report('CIDRNotAvailable');
      logger.warn({ node: name, range }, 'No pod range is left for a node');
      waiting.add(name);
      return { requeueAfterMs: REMINDER_MS };
    }
    try {
      const { ranges } = reserved;
      await api.patch(RangedNodes, node, { spec: { podCIDR: ranges[0], podCIDRs: ranges } });
    } catch (error) {
      if (!isAbsent(error, name)) report('CIDRAssignmentFailed');
      throw error;
    }
    return undefined;
  },
});
