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
  type Namespace,
  type ReconcileContext,
} from '@kcm/core';
import { awaitsEmptying, reportAndFinalize, waitingFor } from './finalize.js';
import { SKIP_FLAG } from './conditions.js';
import { ContentDeleter, NamespaceGone } from './content-deleter.js';
import { isNothingLeft, deleteContent, type Remaining } from './remaining.js';

/** Every apiserver's admission cache must learn of the deletion, or it could still admit content. */
const ADMISSION_WAIT_MS = 5000;
/** How often a blocked namespace is looked at. With the age of discovery, it stays under 10 s. */
const POLL = { firstMs: 500, maxMs: 5000 };
const DISCOVERY_AGE_MS = 2000;
/** One pass in this many waits longer, so that a slow kind is emptied too. */
const PATIENT_EVERY = 10;
/** A kind that was found empty longer ago than this is listed again before the namespace goes. */
const EVIDENCE_AGE_MS = 10_000;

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

/** What is known of one deletion. Times are monotonic. */
interface Progress {
  readyAt?: number;
  polls: number;
  /** When each kind was last found empty. */
  readonly emptyAt: Map<string, number>;
}

type Context = ReconcileContext<{
  for: typeof Namespaces;
  options: typeof options;
  memory: Progress;
}>;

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
      const remaining = await empty(namespace, memory.readyAt, context);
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

/** Empties the kinds that are not known to be empty. That nothing is left rests on recent lists alone. */
async function empty(namespace: Namespace, readyAt: number, context: Context): Promise<Remaining> {
  const { api, clock, discovery, memory, options } = context;
  const isPatient = (memory.polls + 1) % PATIENT_EVERY === 0;
  const deleter = new ContentDeleter(namespace, api, isPatient);
  const startedAt = clock.monotonic();
  const deleteTrusting = (ageMs: number): Promise<Remaining> =>
    deleteContent({
      // Never from before the wait ended, or it could lack a kind that was made just in time.
      discover: () => discovery.get(Math.min(DISCOVERY_AGE_MS, clock.monotonic() - readyAt)),
      isKnownEmpty: ({ id }) => startedAt - (memory.emptyAt.get(id) ?? -Infinity) < ageMs,
      async empty(kinds) {
        const begunAt = clock.monotonic();
        for (const { id } of kinds) memory.emptyAt.delete(id);
        const contents = await deleter.empty(kinds);
        for (const { kind, isEmpty } of contents) if (isEmpty) memory.emptyAt.set(kind.id, begunAt);
        return contents;
      },
      skippable: options.skipApiGroups,
    });
  const remaining = await deleteTrusting(options.syncPeriod || Infinity);
  const isDated = [...memory.emptyAt.values()].some((at) => startedAt - at >= EVIDENCE_AGE_MS);
  return isNothingLeft(remaining) && isDated ? deleteTrusting(EVIDENCE_AGE_MS) : remaining;
}
