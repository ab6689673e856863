import {
  allow,
  anything,
  deepEqual,
  defineCustomController,
  forEachSliced,
  HorizontalPodAutoscalers,
  keyOf,
  parseKey,
  subresource,
  type HorizontalPodAutoscaler,
  type Outcome,
  type Pass,
  type Term,
} from '@kcm/core';
import { watches, type Memory } from './context.js';
import { evaluate } from './evaluate.js';
import { CUSTOM_GROUP, EXTERNAL_GROUP, RESOURCE_GROUP } from './metrics-client.js';
import { createMonitor } from './monitor.js';
import { options } from './options.js';
import { Selectors } from './overlap.js';
import { Schedule } from './schedule.js';

/** Sets the size of each autoscaler's target from its metrics, once a period. */
export const horizontalPodAutoscaler = defineCustomController({
  name: 'horizontal-pod-autoscaler-controller',
  aliases: ['horizontalpodautoscaling'],
  serviceAccount: 'horizontal-pod-autoscaler',
  eventSource: 'horizontal-pod-autoscaler',
  permissions: [
    allow(subresource(HorizontalPodAutoscalers, 'status'), 'update'),
    allow(subresource(anything, 'scale'), 'get', 'update'),
    allow({ group: RESOURCE_GROUP, plural: 'pods' }, 'list'),
    allow({ group: CUSTOM_GROUP, plural: '*' }, 'get', 'list'),
    allow({ group: EXTERNAL_GROUP, plural: '*' }, 'get', 'list'),
  ],
  // Go gives scales, metrics and statuses a rate limit each.
  rateFactor: { qps: 3, burst: 3 },
  options,
  watches,
  start,
});

async function start(term: Term<typeof watches, typeof options>): Promise<void> {
  const { clock, caches } = term;
  const origin = clock.monotonic();
  const schedule = new Schedule(term.options.syncPeriodMs, origin);
  const selectors = new Selectors();
  const monitor = createMonitor(term.metrics);
  const memories = new Map<string, Memory>();

  async function reconcile(key: string, pass: Pass): Promise<Outcome> {
    const autoscaler = caches.autoscalers.get(parseKey(key));
    if (!autoscaler?.spec) {
      // Only here, after any evaluation that was under way, is nothing filed under the key again.
      selectors.delete(key);
      schedule.release(key);
      return undefined;
    }
    const { spec, metadata } = autoscaler;
    const memory = memories.get(metadata.uid) ?? {};
    memories.set(metadata.uid, memory);
    const startedAt = clock.monotonic();
    const own = { autoscaler, spec, memory, selectors, monitor, verdicts: [] };
    const outcome = await evaluate({ ...term, ...pass, ...own });
    const endedAt = clock.monotonic();
    monitor.evaluated({ ...outcome, durationMs: endedAt - startedAt });
    // Spread over the period, a dry run's evaluations would never all be at rest, and `--once` never end.
    if (term.isDryRun) return { requeueAfterMs: term.options.syncPeriodMs };
    return { requeueAfterMs: schedule.after(key, startedAt) - endedAt };
  }

  const queue = term.queue({
    name: 'horizontalpodautoscaler',
    for: HorizontalPodAutoscalers,
    workers: term.options.workers,
    laneOf: (key) => apisUsedBy(caches.autoscalers.get(parseKey(key))),
    reconcile,
  });

  caches.autoscalers.onChange((current, previous) => {
    if (previous && !current) {
      memories.delete(previous.metadata.uid);
      selectors.delete(keyOf(previous.metadata));
    }
    const changed = current ?? previous;
    if (changed && !deepEqual(current?.spec, previous?.spec)) queue.add(keyOf(changed.metadata));
  });
  await forEachSliced(caches.autoscalers.list(), ({ metadata }) => {
    const key = keyOf(metadata);
    queue.addAfter(key, term.isDryRun ? 0 : schedule.nextAt(key, origin) - clock.monotonic());
  });
}

/** Autoscalers that read the same APIs hang together, and so share a lane. */
function apisUsedBy(autoscaler: HorizontalPodAutoscaler | undefined): string {
  const groups = (autoscaler?.spec?.metrics ?? []).map(({ pods, object, external }) =>
    external ? EXTERNAL_GROUP : (pods ?? object) ? CUSTOM_GROUP : RESOURCE_GROUP,
  );
  return [...new Set(groups)].sort().join();
}
