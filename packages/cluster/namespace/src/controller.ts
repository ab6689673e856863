import {
  allow,
  anything,
  backoffMs,
  deepEqual,
  defineController,
  isTerminating,
  Namespaces,
  option,
  subresource,
} from '@kcm/core';
import { SKIP_FLAG } from './conditions.js';
import { NamespaceGone } from './content-deleter.js';
import { awaitsEmptying, reportAndFinalize, waitingFor } from './finalize.js';
import { deleteContent, isNothingLeft, type Progress } from './remaining.js';

/** Every apiserver's admission cache must learn of the deletion, or it could still admit content. */
const ADMISSION_WAIT_MS = 5000;
/** How often a blocked namespace is looked at. With the age of discovery, it stays under 10 s. */
const POLL = { firstMs: 500, maxMs: 5000 };

const options = {
  workers: option.integer(
    'concurrent-namespace-syncs',
    10,
    'How many namespaces are emptied at once.',
    { min: 1 },
  ),
  syncPeriod: option.duration(
    'namespace-sync-period',
    '5m',
    'How often the empty kinds of a namespace that stays Terminating are listed again. 0 is never.',
  ),
  skipApiGroups: option.list(
    SKIP_FLAG,
    [],
    'API groups, such as metrics.k8s.io, that do not hold up the deletion of a namespace when ' +
      'they cannot be discovered or listed. Whatever they store is then left behind.',
  ),
};

/** Empties a deleted namespace, says what holds it up, and then lets it go. */
export const namespaceController = defineController({
  name: 'namespace-controller',
  aliases: ['namespace'],
  queueName: 'namespace',
  eventSource: false,
  for: Namespaces,
  options,
  rateFactor: { qps: 20, burst: 100 },
  maxBackoffMs: POLL.maxMs,
  permissions: [
    allow(anything, 'list', 'delete', 'deletecollection'),
    allow(Namespaces, 'get'),
    allow(subresource(Namespaces, 'status'), 'update'),
    allow(subresource(Namespaces, 'finalize'), 'update'),
  ],
  wakeOn: (current, previous) =>
    isTerminating(current) !== isTerminating(previous) || !deepEqual(current.spec, previous.spec),
  memory: (): Progress => ({ polls: 0, emptyAt: new Map() }),

  async reconcile(namespace, context) {
    const { memory, clock, options, explain, defer, requeueAfter } = context;
    if (!isTerminating(namespace)) return;
    if (!awaitsEmptying(namespace)) {
      explain(waitingFor(namespace.metadata.finalizers ?? []));
      return;
    }
    memory.readyAt ??= clock.monotonic() + ADMISSION_WAIT_MS;
    if (defer(memory.readyAt - clock.monotonic())) {
      explain('It waits 5 s, until no apiserver admits new content.');
      return;
    }
    try {
      const remaining = await deleteContent(namespace, context);
      await reportAndFinalize(namespace, remaining, context);
      if (isNothingLeft(remaining)) {
        if (options.syncPeriod > 0) requeueAfter(options.syncPeriod);
        return;
      }
    } catch (error) {
      if (!(error instanceof NamespaceGone)) throw error;
      explain('It has gone already, so nothing under its name is touched.');
    }
    requeueAfter(backoffMs(++memory.polls, POLL));
  },
});
