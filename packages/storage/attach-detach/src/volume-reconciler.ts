import {
  hasReason,
  inParallel,
  isOutcomeUnknown,
  messageOf,
  VolumeAttachments,
  type Pass,
} from '@kcm/core';
import { csiIdentityOf } from './demand/volume.js';
import { occupies, plan, type Status, type Step } from './placement/plan.js';
import { expireUncertainWrites, expiryMs, uncertainAfter } from './placement/uncertain-writes.js';
import { canAttach, volumeStateOf } from './placement/volume-state.js';
import type { TermState, VolumeOnNode, VolumeState } from './placement/volume-state.js';
import type { Timer } from './reporting/durations.js';
import {
  ATTACH_TIMEOUT_MS,
  attachFailed,
  eventsFor,
  otherHolders,
} from './reporting/pod-events.js';
import { describeStep } from './reporting/step-descriptions.js';
import { AttachmentView, NodeView, PodView } from './views.js';

/** Only a change to some object ends these, so they cost nothing while they last. */
const AT_REST: readonly Status[] = ['absent', 'unmanaged', 'kept', 'attached'];
/** The cache normally catches up with a live read well within this, and then wakes the volume itself. */
const RETRY_ABANDONED_MS = 1000;

type Context = Pass &
  TermState & { readonly countForced: (reason: string) => void; readonly time: Timer };

/** Carries out the plan for one volume. No two reconciles of a volume overlap, and nothing else attaches it. */
export async function reconcileVolume(volumeName: string, context: Context): Promise<void> {
  const { memory, writer, clock } = context;
  for (const memo of memory.get(volumeName) ?? []) {
    if (memo.attachmentName && expiryMs(memo) <= clock.monotonic())
      await expireUncertainWrites(memo, memo.attachmentName, context);
  }
  const found = volumeStateOf(volumeName, context);
  const steps = [...plan(found.placements, found.rules)];
  // Nothing is awaited until every request is replaced, so no node is written from an older plan.
  for (const [placement, step] of steps) {
    writer.ask(placement.nodeName, volumeName, step.entry);
    context.time(volumeName, placement, step);
    remember(found, placement, step, context);
    announce(found, placement, step, context);
    if (AT_REST.includes(step.status) && expiryMs(placement.memo) === Infinity) continue;
    context.explain(describeStep(found, placement, step));
    context.reportWait(NodeView, () =>
      [placement, ...(step.status === 'blocked' ? otherHolders(found, placement) : [])].map(
        ({ nodeName }) => ({ metadata: { name: nodeName } }),
      ),
    );
    context.requeueAfter(nextLookInMs(placement, step, context));
  }
  const memos = found.placements.flatMap(({ memo }) =>
    memo.isWanted || memo.isOccupied ? memo : [],
  );
  if (memos.length > 0) memory.set(volumeName, memos);
  else memory.delete(volumeName);

  const work = steps.filter(([, step]) => step.create ?? step.replace ?? step.detach);
  await inParallel(work, ([placement, { create, replace }]) => {
    if (create) return attach(volumeName, placement, context);
    // It must not go if it has since been attached after all.
    if (replace) return deleteAttachment(placement, context, { ifUnchanged: true });
    return detach(volumeName, placement, context);
  });
}

function remember(found: VolumeState, placement: VolumeOnNode, step: Step, context: Context): void {
  const { memo, object, demand, users } = placement;
  const nowMs = context.clock.monotonic();
  if (memo.status !== step.status) memo.statusSinceMs = nowMs;
  memo.status = step.status;
  memo.isHolder = step.holds;
  memo.isWanted = demand === 'wanted' || users.some(({ volume }) => volume.problem);
  memo.isOccupied = step.holds || occupies(placement, found.rules);
  memo.unwantedSinceMs = demand === 'none' ? (memo.unwantedSinceMs ?? nowMs) : undefined;
  if (!placement.mayYetAppear) memo.uncertainCreate &&= undefined;
  if (!placement.mayYetVanish) memo.uncertainDelete &&= undefined;
  if (placement.node.presence !== 'deleted') memo.lastReport &&= undefined;
  if (object) context.unknownAttachments.recognize(object, found.volumeName);
}

function announce(found: VolumeState, placement: VolumeOnNode, step: Step, context: Context): void {
  const { memo } = placement;
  const nowMs = context.clock.monotonic();
  const events = eventsFor(found, placement, step, nowMs - (memo.statusSinceMs ?? nowMs));
  const text = events.map(({ pod, message }) => pod.metadata.uid + message).join();
  // Events expire, so a warning is repeated for as long as the volume waits.
  const repeats = step.status !== 'listing' && !AT_REST.includes(step.status);
  const isDue = nowMs - (memo.lastEvents?.atMs ?? 0) >= context.options.reconcileSyncPeriodMs;
  if (text === (memo.lastEvents?.text ?? '') && !(repeats && isDue)) return;
  memo.lastEvents = text ? { text, atMs: nowMs } : undefined;
  for (const { type, pod, reason, message } of events)
    context.events[type](PodView, pod, reason, message);
}

function nextLookInMs(placement: VolumeOnNode, { status }: Step, context: Context): number {
  const { memo, demand, overdueInMs } = placement;
  const nowMs = context.clock.monotonic();
  const silentSinceMs = status === 'attaching' ? memo.statusSinceMs : undefined;
  const delaysMs = [
    context.options.reconcileSyncPeriodMs,
    demand === 'none' ? overdueInMs : Infinity,
    (silentSinceMs ?? Infinity) + ATTACH_TIMEOUT_MS - nowMs,
  ].filter((delayMs) => delayMs > 0);
  return Math.min(...delaysMs, expiryMs(memo) - nowMs);
}

async function attach(
  volumeName: string,
  { nodeName, users, memo }: VolumeOnNode,
  { api, caches, clock, events }: Context,
): Promise<void> {
  const source = users.find((user) => canAttach(user, caches))?.volume.source;
  const attacher = csiIdentityOf(volumeName)?.driver;
  if (!source || !attacher) throw new Error(`${volumeName} is not a CSI volume`);
  const earlier = memo.uncertainCreate;
  try {
    const metadata = { name: memo.attachmentName };
    await api.create(VolumeAttachments, { metadata, spec: { attacher, nodeName, source } });
    if (earlier) memo.uncertainCreate = { ...earlier, isRetried: true };
  } catch (error) {
    if (hasReason(error, 'AlreadyExists')) throw error;
    if (isOutcomeUnknown(error)) {
      const write = uncertainAfter(error, clock.monotonic(), earlier);
      memo.uncertainCreate = { ...write, isRetried: !!earlier };
    }
    for (const { pod, reason, message } of users.map((one) => attachFailed(one, messageOf(error))))
      events.warning(PodView, pod, reason, message);
    throw error;
  }
}

/**
 * Kubelet reports a volume in use, then looks for its entry, and only then mounts it. We remove the
 * entry, then look for the report, and only then detach. One of the two always sees the other.
 */
async function detach(volume: string, before: VolumeOnNode, context: Context): Promise<void> {
  const { nodeName: name, memo } = before;
  const node = await context.api.get(NodeView, { name });
  const { placements, rules } = volumeStateOf(volume, context, { name, node });
  const [placement, step] = [...plan(placements, rules)].find(([p]) => p.nodeName === name) ?? [];
  if (!placement || !step?.detach) {
    context.requeueAfter(RETRY_ABANDONED_MS);
    return;
  }
  await deleteAttachment(placement, context);
  memo.isHolder = false;
  // Without an attachment to go, no change will bring the volume up again.
  if (!placement.object) context.requeueAfter(0);
  if (step.detach === 'unmounted') return;
  context.countForced(step.detach);
  context.logger.warn({ volume, node: name, reason: step.detach }, 'Detached a volume by force');
}

async function deleteAttachment(
  { object, memo }: VolumeOnNode,
  { api, clock }: Context,
  precondition = {},
): Promise<void> {
  if (!object) return;
  await api.delete(AttachmentView, object, precondition).catch((error: unknown) => {
    if (!isOutcomeUnknown(error)) throw error;
    const write = uncertainAfter(error, clock.monotonic(), memo.uncertainDelete);
    memo.uncertainDelete = { ...write, uid: object.metadata.uid };
    throw error;
  });
}
