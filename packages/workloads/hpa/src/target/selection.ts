import {
  conditionOf,
  keyOf,
  matchesSelector,
  messageOf,
  parseSelector,
  withLabels,
  type LabelSelector,
} from '@kcm/core';
import { overlapping, warn, type Context } from '../context.js';
import { overlapMessage } from './overlap.js';
import type { ScaledPod } from '../replicas/pods.js';
import { describeForeignPods } from './foreign-pods.js';
import { readTarget, type Target } from './target.js';

/** Events expire after an hour. */
const REMIND_AFTER_MS = 1_800_000;

export interface Selection {
  readonly selector: LabelSelector;
  readonly pods: readonly ScaledPod[];
}

/** Finds the target's pods. If they cannot be told apart from others', it says why and returns nothing. */
export async function selectPods(context: Context, target: Target): Promise<Selection | undefined> {
  const { autoscaler, selectors, caches } = context;
  const { namespace = '' } = autoscaler.metadata;
  const text = target.scale.status?.selector ?? '';
  const selector = selectorIn(context, text);
  if (!selector) return undefined;
  selectors.set(keyOf(autoscaler.metadata), selector);
  const stored = conditionOf(autoscaler, 'ScalingActive');
  if (stored?.reason === 'AmbiguousSelector') await readOverlappingSelectors(context);

  const pods = withLabels(caches.pods, namespace, selector.matchLabels).filter(({ metadata }) =>
    matchesSelector(selector, metadata.labels),
  );
  const claimants = selectors.selecting(
    namespace,
    pods.map(({ metadata }) => metadata.labels),
  );
  if (claimants.length > 1) {
    refuse(context, 'AmbiguousSelector', overlapMessage(text, claimants, stored?.message));
    return undefined;
  }
  pods.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  warnOfForeignPods(context, target, pods);
  return { selector, pods: blamedFirst(pods, stored?.message) };
}

function selectorIn(context: Context, text: string): LabelSelector | undefined {
  if (text === '') {
    const event = { reason: 'SelectorRequired', message: 'selector is required' };
    refuse(context, 'InvalidSelector', "the HPA target's scale is missing a selector", event);
    return undefined;
  }
  try {
    return parseSelector(text);
  } catch (error) {
    const opening = "couldn't convert selector into a corresponding internal selector object";
    refuse(context, 'InvalidSelector', `${opening}: ${messageOf(error)}`);
    return undefined;
  }
}

function refuse(
  context: Context,
  reason: string,
  message: string,
  event = { reason, message },
): void {
  context.verdicts.push({ type: 'ScalingActive', holds: false, reason, message });
  context.explain(`It does not scale, because ${message}.`);
  warn(context, event.reason, event.message);
  warn(context, 'FailedComputeMetricsReplicas', event.message);
}

/** A new leader knows no selectors yet, and would let the first of two overlapping autoscalers act. */
async function readOverlappingSelectors(context: Context): Promise<void> {
  const { autoscaler, caches, selectors, api, discovery } = context;
  for (const other of caches.primary.by(overlapping, autoscaler.metadata.namespace ?? '')) {
    const key = keyOf(other.metadata);
    if (selectors.has(key)) continue;
    const selector = await readTarget(api, discovery, other)
      .then(({ scale: { status } }) => (status?.selector ? parseSelector(status.selector) : null))
      // The other's own evaluation reports that.
      .catch(() => null);
    if (selector && caches.primary.get(other.metadata)) selectors.set(key, selector);
  }
}

function warnOfForeignPods(context: Context, target: Target, pods: readonly ScaledPod[]): void {
  const { memory, caches, clock } = context;
  const message = describeForeignPods(target.resource, target.scale, pods, caches.replicaSets);
  const last = memory.foreignPods;
  if (message === undefined) {
    memory.foreignPods = undefined;
    return;
  }
  context.explain(`The readings may be skewed: ${message}.`);
  const now = clock.monotonic();
  if (last?.message === message && now - last.warnedAt < REMIND_AFTER_MS) return;
  memory.foreignPods = { message, warnedAt: now };
  warn(context, 'ForeignPodsSelected', message);
}

/** Of several pods that lack a request, Go names any. Naming the same one leaves the status as it is. */
function blamedFirst(pods: readonly ScaledPod[], message = ''): readonly ScaledPod[] {
  const name = / Pod (\S+)$/.exec(message)?.[1];
  const blamed = pods.find(({ metadata }) => metadata.name === name);
  return blamed ? [blamed, ...pods.filter((pod) => pod !== blamed)] : pods;
}
