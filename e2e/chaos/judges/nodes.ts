// Our own deafness is not a node's death.
import type { History } from '../history.js';
import type { Judge } from '../promises.js';
import { NODE_GRACE_MS, SLOWDOWN } from '../settings.js';
import { holding, is, isReady, type Stored } from '../world.js';

/** How long after a live read the write that rests on it may land. */
const DECISION_MS = 10_000 * SLOWDOWN;

export const wrongMarking: Judge = (change, _, history) => {
  if (!is('Node', change) || !change.after || !isReady(change.before)) return;
  if (isReady(change.after) || hasLapsed(change.object, change.atMs, history)) return;
  return 'was marked as not ready, though it kept renewing its Lease';
};

export const wrongEviction: Judge = (change, world, history) => {
  if (!is('Pod', change)) return;
  const isMarked = (pod?: Stored<'Pod'>) =>
    holding(pod, 'DisruptionTarget')?.reason === 'DeletionByTaintManager';
  if (isMarked(change.before) || !isMarked(change.after)) return;
  const node = world.named('Node', change.object.spec?.nodeName);
  if (!node || !isReady(node)) return;
  // A taint that its node has outlived gets one grace period in which to be removed.
  const readyForMs = change.atMs - (history.readyAtMs.get(node.metadata.name) ?? -Infinity);
  const wasUnready = history.returnedAtMs.has(node.metadata.name) || hasNoExecute(node);
  if (wasUnready && readyForMs < DECISION_MS + 2 * NODE_GRACE_MS) return;
  return `is evicted from ${node.metadata.name}, which is ready and keeps renewing its Lease`;
};

export const taintInOutage: Judge = (change, world) => {
  if (!is('Node', change) || !change.before || hasNoExecute(change.before)) return;
  if (!hasNoExecute(change.after) || world.all('Node').some(isReady)) return;
  return 'gets a NoExecute taint, though every zone looks dead';
};

function hasLapsed({ metadata: { name } }: Stored<'Node'>, atMs: number, history: History) {
  const silenceMs = atMs - (history.renewedAtMs.get(name) ?? -Infinity);
  const backForMs = atMs - (history.returnedAtMs.get(name) ?? -Infinity);
  return silenceMs >= NODE_GRACE_MS || backForMs < DECISION_MS;
}

function hasNoExecute(node: Stored<'Node'> | undefined): boolean {
  return !!node?.spec?.taints?.some(({ effect }) => effect === 'NoExecute');
}
