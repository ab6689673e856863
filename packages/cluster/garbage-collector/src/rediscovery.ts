import {
  APIServices,
  childOf,
  CustomResourceDefinitions,
  messageOf,
  pause,
  type Term,
} from '@kcm/core';
import { cannotDiscover, type Kinds } from './kinds.js';

/** An aggregated API can gain a kind without any object changing. */
const POLL_MS = 30_000;
/** Discovery trails a new CRD by an unknown time, so polls restart at this interval and slow down. */
const FIRST_POLL_MS = 100;
const SLOWDOWN = 1.6;
/** A kind that is listed before its owners' is looked through twice, so the start waits this long for lists. */
const WARM_UP_MS = 2000;
const KEY = 'discovery';

/** Keeps `kinds` up to date for the term. Resolves when the first caches are filled, or overdue. */
export async function keepDiscovering(term: Term, kinds: Kinds): Promise<void> {
  // Opened first, so that the metadata watches of these two kinds share their informers.
  const definitions = term.watch(CustomResourceDefinitions.select('metadata.generation'));
  const services = term.watch(APIServices.select('status.conditions.status'));
  const poll = poller(term, kinds);
  let intervalMs = POLL_MS;
  const queue = term.queue({
    name: 'garbage_collector_discovery',
    workers: 1,
    maxBackoffMs: 5000,
    async reconcile() {
      await poll();
      intervalMs = Math.min(POLL_MS, intervalMs * SLOWDOWN);
      return { requeueAfterMs: intervalMs };
    },
  });
  const hurry = (): void => {
    intervalMs = FIRST_POLL_MS;
    queue.addAfter(KEY, FIRST_POLL_MS);
  };

  await poll().catch((error: unknown) => {
    term.logger.debug({ error: messageOf(error) }, 'The first discovery failed');
  });
  // A dry run that ends when nothing is left to do must have seen every kind by then.
  do await warmUp(term, kinds);
  while (term.isDryRun && kinds.isLoading && !term.signal.aborted);
  definitions.onChange(hurry);
  services.onChange(hurry);
  // For what changed during the warm-up.
  queue.addAfter(KEY, FIRST_POLL_MS);
}

async function warmUp({ clock, signal }: Term, kinds: Kinds): Promise<void> {
  const waiting = childOf(signal);
  const synced = [...kinds.watched.values()].map(({ cache }) => cache.synced);
  await Promise.race([Promise.all(synced), pause(clock, WARM_UP_MS, waiting.signal)]);
  waiting.abort();
}

/** Makes the function that discovers once, and reports what is wrong to health, metrics and the log. */
function poller(term: Term, kinds: Kinds): () => Promise<void> {
  const errors = term.metrics.counter({
    name: 'garbagecollector_controller_resources_sync_error_total',
    help: 'Rounds of discovery that failed, or found a kind that cannot be listed.',
  });
  let failure: string | undefined;
  let logged: readonly string[] = [];
  const problems = (): string[] => [
    ...(failure === undefined ? [] : [`cannot discover kinds: ${failure}`]),
    ...kinds.catalog.unexplored.map(cannotDiscover),
  ];
  term.reportHealth(() => [
    ...problems(),
    // The manager itself reports a cache that has failed, but not one whose list hangs.
    ...kinds.failing().flatMap(({ cache, problem }) => (cache.failure ? [] : [problem])),
  ]);
  return async () => {
    try {
      await kinds.rediscover();
      failure = undefined;
    } catch (error) {
      failure = messageOf(error);
      throw error;
    } finally {
      const unlisted = kinds.failing().map(({ problem }) => problem);
      const current = term.signal.aborted ? [] : [...problems(), ...unlisted];
      if (current.length > 0) errors.inc();
      // One line, since after an outage every kind has the same problem for a moment.
      const problem = current.filter((one) => !logged.includes(one)).join('; ');
      if (problem) term.logger.warn({ problem }, 'Some objects cannot be collected');
      logged = current;
    }
  };
}
