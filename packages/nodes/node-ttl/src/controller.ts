import { allow, defineController, Nodes, warnIfRefused, type ObjectOf } from '@kcm/core';
import { commonest, ttlSeconds } from './ttl.js';

const TTL = 'node.alpha.kubernetes.io/ttl';
const AnnotatedNodes = Nodes.select(`metadata.annotations[${TTL}]`);

const ttlOf = (node: ObjectOf<typeof AnnotatedNodes>) => node.metadata.annotations?.[TTL];

/** Tells kubelets how long they may cache Secrets and ConfigMaps: the more nodes, the longer. */
export const nodeTtlController = defineController({
  name: 'ttl-controller',
  aliases: ['ttl'],
  queueName: 'ttlcontroller',
  for: AnnotatedNodes,
  permissions: [allow(Nodes, 'patch')],
  setup({ caches: { primary: nodes } }, queue) {
    const state = { seconds: ttlSeconds(nodes.size, commonest(nodes.list().map(ttlOf))) };
    nodes.onChange(() => {
      const seconds = ttlSeconds(nodes.size, state.seconds);
      if (seconds === state.seconds) return;
      state.seconds = seconds;
      for (const { metadata } of nodes.list()) queue.add(metadata.name, true);
    });
    return state;
  },
  async reconcile(node, { api, events, state }) {
    const ttl = String(state.seconds);
    if (ttlOf(node) === ttl) return;
    const changes = { metadata: { annotations: { [TTL]: ttl } } };
    await warnIfRefused(events, Nodes, node, api.patch(AnnotatedNodes, node, changes));
  },
});
