import {
  allow,
  anything,
  defineCustomController,
  indexed,
  option,
  type Term,
  type WatchedKinds,
} from '@kcm/core';
import { isCollectable } from './collectable.js';
import { Collector } from './collector.js';
import { isOrphaning } from './decision.js';
import { DependentSearch } from './dependent-search.js';
import { drawGraph } from './dot.js';
import { byOwner, Graph, keyAt } from './graph.js';
import { finishOrphaning } from './orphaning.js';
import { Owners } from './owners.js';
import { Triggers } from './triggers.js';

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
    const errors = term.metrics.counter({
      name: 'garbagecollector_controller_resources_sync_error_total',
      help: 'Rounds of discovery that failed, or found a kind that cannot be listed.',
    });
    const kinds = await term.watchKinds({
      wants: isCollectable,
      viewOf: (resource) => indexed(resource.select(), byOwner),
      warning: 'Some objects cannot be collected',
      onProblems() {
        errors.inc();
      },
    });
    await kinds.follow(startQueues(term, kinds, term.options.workers));
  },
});

function startQueues(term: Term, kinds: WatchedKinds, workers: number): Triggers {
  const graph = new Graph(kinds);
  const owners = new Owners(kinds, term.clock);
  const parts = { kinds, graph, owners, events: term.events };
  const collector = new Collector(parts);
  const ofObjects = {
    workers,
    // A webhook that hangs does so for some kinds in some namespaces.
    laneOf: (key: string) => key.slice(0, key.lastIndexOf('/')),
    isGone: (key: string) => !graph.get(key),
  };
  const deletions = term.queue({
    ...ofObjects,
    name: 'garbage_collector_attempt_to_delete',
    reconcile: (key, pass) => collector.reconcile(key, pass),
  });
  const orphanings = term.queue({
    ...ofObjects,
    name: 'garbage_collector_attempt_to_orphan',
    reconcile: (key, pass) => finishOrphaning(key, { ...parts, ...pass, search }),
  });
  const search: DependentSearch = new DependentSearch(term, kinds, orphanings);
  term.onExplain((resource, at) => {
    const key = keyAt(resource, at);
    const object = graph.get(key)?.object;
    if (object && isOrphaning(object)) return [orphanings.explain(key)];
    const explanation = deletions.explain(key);
    // Most objects never give it anything to decide.
    return explanation.state === 'idle' && explanation.decidedAt === undefined ? [] : [explanation];
  });
  term.serveDebug('graph', async (query) => ({
    contentType: 'text/vnd.graphviz',
    body: await drawGraph(graph, query.getAll('uid')),
  }));
  const { unresolved } = collector;
  return new Triggers({ ...parts, unresolved, search, deletions, orphanings });
}
