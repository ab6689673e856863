import { allow, anything, defineCustomController, option, type Term } from '@kcm/core';
import { Collector } from './collector.js';
import { drawGraph } from './dot.js';
import { Evidence } from './evidence.js';
import { isOrphaning } from './fate.js';
import { Graph, keyAt } from './graph.js';
import { Kinds } from './kinds.js';
import { Nominator } from './nominator.js';
import { Orphaning } from './orphaning.js';
import { keepDiscovering } from './rediscovery.js';

/** Deletes objects whose owners are gone, and carries out foreground and orphan deletions. */
export const garbageCollector = defineCustomController({
  name: 'garbage-collector-controller',
  aliases: ['garbagecollector'],
  serviceAccount: 'generic-garbage-collector',
  permissions: [allow(anything, 'get', 'list', 'watch', 'patch', 'delete')],
  options: {
    workers: option.integer('concurrent-gc-syncs', 20, 'How many objects are collected at once.', {
      min: 1,
    }),
    enabled: option.boolean(
      'enable-garbage-collector',
      true,
      "Whether the garbage collector runs. It must agree with the apiserver's flag of this name.",
    ),
  },
  enabled: ({ enabled }) => enabled,
  rateFactor: { qps: 2, burst: 1 },
  async start(term) {
    const kinds = new Kinds(term);
    const nominator = startWorkers(term, kinds, term.options.workers);
    await keepDiscovering(term, kinds);
    await kinds.follow(nominator);
  },
});

function startWorkers(term: Term, kinds: Kinds, workers: number): Nominator {
  const { events, isDryRun, clock } = term;
  const graph = new Graph(kinds);
  const evidence = new Evidence(kinds, clock);
  const parts = { kinds, graph, evidence, events, isDryRun };
  const collector = new Collector(parts);
  const deletions = term.queue({
    name: 'garbage_collector_attempt_to_delete',
    workers,
    // A webhook that hangs does so for some kinds in some namespaces.
    laneOf: (key) => key.slice(0, key.lastIndexOf('/')),
    isGone: (key) => !graph.get(key),
    reconcile: (key, pass) => collector.reconcile(key, pass),
  });
  const orphanings = term.queue({
    name: 'garbage_collector_attempt_to_orphan',
    workers,
    reconcile: (namespace, pass) => new Orphaning(parts, namespace, pass).run(),
  });
  term.onExplain((resource, at) => {
    const key = keyAt(resource, at);
    const object = graph.get(key)?.object;
    if (object && isOrphaning(object)) return [orphanings.explain(at.namespace ?? '')];
    const explanation = deletions.explain(key);
    // Most objects never give it anything to decide.
    return explanation.state === 'idle' && explanation.decidedAt === undefined ? [] : [explanation];
  });
  term.serveDebug('graph', async (query) => ({
    contentType: 'text/vnd.graphviz',
    body: await drawGraph(graph, query.getAll('uid')),
  }));
  return new Nominator({ ...parts, inDoubt: collector.inDoubt, deletions, orphanings });
}
