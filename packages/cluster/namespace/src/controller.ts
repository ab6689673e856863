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
  type Pass,
  type Term,
} from '@kcm/core';
import { awaitsEmptying, conclude, waitingFor } from './conclude.js';
import { SKIP_FLAG } from './conditions.js';
import { Emptier, NamespaceGone } from './emptier.js';
import { isClear, sweep, type Survey } from './survey.js';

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

type Context = Pass &
  Pick<Term<never, typeof options>, 'clock' | 'discovery' | 'isDryRun' | 'options'> & {
    readonly memory: Progress;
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
    const { memory, clock, isDryRun, explain } = context;
    if (!isTerminating(namespace)) return undefined;
    if (!awaitsEmptying(namespace)) {
      explain(waitingFor(namespace.metadata.finalizers ?? []));
      return undefined;
    }
    memory.readyAt ??= clock.monotonic() + (isDryRun ? 0 : ADMISSION_WAIT_MS);
    if (clock.monotonic() < memory.readyAt) {
      explain('It waits 5 s, until no apiserver admits new content.');
      return { requeueAfterMs: memory.readyAt - clock.monotonic() };
    }
    try {
      const survey = await empty(namespace, memory.readyAt, context);
      await conclude(namespace, survey, context);
      if (isClear(survey) || isDryRun) {
        return { requeueAfterMs: context.options.syncPeriod || undefined };
      }
    } catch (error) {
      if (!(error instanceof NamespaceGone)) throw error;
      explain('It has gone already, so nothing under its name is touched.');
    }
    return { requeueAfterMs: backoffMs(++memory.polls, POLL) };
  },
});

/** Sweeps the kinds that are not known to be empty. A clear survey rests on recent lists alone. */
async function empty(namespace: Namespace, readyAt: number, context: Context): Promise<Survey> {
  const { api, clock, discovery, isDryRun, memory, options } = context;
  const isPatient = (memory.polls + 1) % PATIENT_EVERY === 0;
  const emptier = new Emptier(namespace, api, isDryRun, isPatient);
  const startedAt = clock.monotonic();
  const sweepTrusting = (ageMs: number): Promise<Survey> =>
    sweep({
      // Never from before the wait ended, or it could lack a kind that was made just in time.
      discover: () => discovery.get(Math.min(DISCOVERY_AGE_MS, clock.monotonic() - readyAt)),
      isKnownEmpty: ({ id }) => startedAt - (memory.emptyAt.get(id) ?? -Infinity) < ageMs,
      async empty(kinds) {
        const begunAt = clock.monotonic();
        for (const { id } of kinds) memory.emptyAt.delete(id);
        const findings = await emptier.empty(kinds);
        for (const { kind, isEmpty } of findings) if (isEmpty) memory.emptyAt.set(kind.id, begunAt);
        return findings;
      },
      skippable: options.skipApiGroups,
    });
  const survey = await sweepTrusting(options.syncPeriod || Infinity);
  const isDated = [...memory.emptyAt.values()].some((at) => startedAt - at >= EVIDENCE_AGE_MS);
  return isClear(survey) && isDated ? sweepTrusting(EVIDENCE_AGE_MS) : survey;
}
