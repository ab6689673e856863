import {
  HorizontalPodAutoscalers,
  isOutcomeUnknown,
  keyOf,
  loggable,
  messageOf,
  hasReason,
  timestamp,
} from '@kcm/core';
import { memorySpans } from './behavior/behavior.js';
import { warn, type Context } from './context.js';
import { decide, type Decision } from './decision.js';
import { startHistory, withChange, type History } from './behavior/history.js';
import { UnusableKindError } from './target/kinds.js';
import type { Observation } from './monitor.js';
import { changedStatus, type Findings } from './status.js';
import { readTarget, resize, type Target } from './target/target.js';

type Result = Omit<Observation, 'durationMs'> & { readonly fields?: Omit<Findings, 'verdicts'> };

/**
 * Reads the target and its metrics, resizes it if need be, and reports in the status. Failures are
 * reported and not thrown: a quick retry could scale twice on one reading.
 */
export async function evaluate(context: Context): Promise<Omit<Observation, 'durationMs'>> {
  const { fields, change, fault } = await autoscale(context);
  const isReported = await report(context, { ...fields, verdicts: context.verdicts });
  return { change, fault: fault === 'none' && !isReported ? 'internal' : fault };
}

async function autoscale(context: Context): Promise<Result> {
  const target = await findTarget(context);
  if (!target) {
    const isMisspelled = /\/.*\//.test(context.spec.scaleTargetRef.apiVersion ?? '');
    return { change: 0, fault: isMisspelled ? 'spec' : 'internal' };
  }
  const currentReplicas = target.replicas;
  const history = historyAt(context, currentReplicas);
  const {
    desired,
    metrics: currentMetrics,
    fault = 'none',
  } = await decide(context, target, history);
  const fields = { currentReplicas, currentMetrics };
  if (!desired) return { fields, change: 0, fault };
  const change = desired.replicas - currentReplicas;
  if (change === 0) context.explain(`The size stays at ${currentReplicas}.`);
  else if (!(await rescale(context, target, desired))) {
    return { fields, change: 0, fault: 'internal' };
  }
  return { fields: { ...fields, desiredReplicas: desired.replicas }, change, fault };
}

async function findTarget(context: Context): Promise<Target | undefined> {
  const { api, discovery, autoscaler, selectors } = context;
  try {
    const target = await readTarget(api, discovery, autoscaler);
    setAble(context, 'SucceededGetScale', "able to get the target's current scale");
    return target;
  } catch (error) {
    context.signal.throwIfAborted();
    const message = messageOf(error);
    // A target that is gone has no pods to dispute.
    const isGone = error instanceof UnusableKindError || hasReason(error, 'NotFound');
    if (isGone) selectors.delete(keyOf(autoscaler.metadata));
    setAble(context, 'FailedGetScale', `unable to get the target's current scale: ${message}`);
    warn(context, 'FailedGetScale', message);
    context.explain(`Its target cannot be read: ${message}.`);
    return undefined;
  }
}

async function rescale(
  context: Context,
  target: Target,
  { replicas, why }: NonNullable<Decision['desired']>,
): Promise<boolean> {
  const { api, autoscaler, events, memory } = context;
  const summary = `New size: ${replicas}; reason: ${why}`;
  try {
    await resize(api, target, replicas);
  } catch (error) {
    const message = messageOf(error);
    if (isOutcomeUnknown(error)) memory.unconfirmed = { from: target.replicas, to: replicas };
    setAble(context, 'FailedUpdateScale', `unable to update the target scale: ${message}`);
    warn(context, 'FailedRescale', `${summary}; error: ${message}`);
    context.explain(`The target could not be scaled to ${replicas}: ${message}.`);
    return false;
  }
  setAble(context, 'SucceededRescale', `able to update the target scale to ${replicas}`);
  events.normal(HorizontalPodAutoscalers, autoscaler, 'SuccessfulRescale', summary);
  context.explain(`The target is scaled from ${target.replicas} to ${replicas}.`);
  if (context.isDryRun) return true;
  const key = keyOf(autoscaler.metadata);
  context.logger.info({ key, from: target.replicas, to: replicas, reason: why }, 'Rescaled');
  rememberChange(context, replicas - target.replicas);
  return true;
}

function historyAt(context: Context, replicas: number): History {
  const { memory, clock } = context;
  const { unconfirmed } = memory;
  memory.unconfirmed = undefined;
  if (unconfirmed?.to === replicas) rememberChange(context, replicas - unconfirmed.from);
  return (memory.history ??= startHistory({ at: clock.monotonic(), replicas }));
}

function rememberChange({ memory, spec, options, clock }: Context, replicas: number): void {
  const { changesMs } = memorySpans(spec, options.downscaleStabilizationMs);
  memory.history &&= withChange(memory.history, { at: clock.monotonic(), replicas }, changesMs);
  memory.lastScaleTime = timestamp(clock.now());
}

function setAble({ verdicts }: Context, reason: string, outcome: string): void {
  const message = `the HPA controller was ${outcome}`;
  verdicts.push({ type: 'AbleToScale', holds: reason.startsWith('Succeeded'), reason, message });
}

/** Resolves to whether the status now says what was found. */
async function report(context: Context, findings: Findings): Promise<boolean> {
  const { api, caches, clock, logger, memory } = context;
  // It may have been edited while its metrics were read.
  const autoscaler = caches.primary.get(context.autoscaler.metadata);
  if (autoscaler?.metadata.uid !== context.autoscaler.metadata.uid) return true;
  const { lastScaleTime = autoscaler.status?.lastScaleTime } = memory;
  const status = changedStatus(autoscaler.status, { ...findings, lastScaleTime }, clock.now());
  if (!status) return true;
  try {
    await api.updateStatus(HorizontalPodAutoscalers, { ...autoscaler, status });
    return true;
  } catch (error) {
    context.signal.throwIfAborted();
    context.explain(`Its status could not be written: ${messageOf(error)}.`);
    logger.debug(
      { key: keyOf(autoscaler.metadata), error: loggable(error) },
      'Cannot write status',
    );
    const isOvertaken = hasReason(error, 'Conflict') || hasReason(error, 'NotFound');
    if (!isOvertaken) warn(context, 'FailedUpdateStatus', messageOf(error));
    return false;
  }
}
