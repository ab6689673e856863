import {
  allow,
  anything,
  deepEqual,
  defineController,
  HorizontalPodAutoscalers,
  keyOf,
  subresource,
  type HorizontalPodAutoscaler,
} from '@kcm/core';
import { Autoscalers, watches, type Memory } from './context.js';
import { evaluate } from './evaluate.js';
import { CUSTOM_GROUP, EXTERNAL_GROUP, RESOURCE_GROUP } from './metrics/client.js';
import { createMonitor } from './monitor.js';
import { options } from './options.js';
import { Selectors } from './target/overlap.js';

/** Sets the size of each autoscaler's target from its metrics, once a period. */
export const horizontalPodAutoscaler = defineController({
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
  queueName: 'horizontalpodautoscaler',
  for: Autoscalers,
  watches,
  wakeOn: (current, previous) => !deepEqual(current.spec, previous.spec),
  resyncMs: ({ syncPeriodMs }) => syncPeriodMs,
  startsOnSchedule: true,
  laneOf: apisUsedBy,
  memory: (): Memory => ({}),
  setup: ({ metrics }) => ({ selectors: new Selectors(), monitor: createMonitor(metrics) }),
  async reconcile(autoscaler, context) {
    const { spec } = autoscaler;
    if (!spec) return;
    const { clock, state } = context;
    const startedAt = clock.monotonic();
    const outcome = await evaluate({ ...context, ...state, autoscaler, spec, verdicts: [] });
    state.monitor.evaluated({ ...outcome, durationMs: clock.monotonic() - startedAt });
  },
  onGone({ metadata }, { state }) {
    state.selectors.delete(keyOf(metadata));
  },
});

/** Autoscalers that read the same APIs hang together, and so share a lane. */
function apisUsedBy({ spec }: HorizontalPodAutoscaler): string {
  const groups = (spec?.metrics ?? []).map(({ pods, object, external }) =>
    external ? EXTERNAL_GROUP : (pods ?? object) ? CUSTOM_GROUP : RESOURCE_GROUP,
  );
  return [...new Set(groups)].sort().join();
}
