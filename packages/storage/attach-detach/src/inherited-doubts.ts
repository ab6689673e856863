import { isTerminating } from '@kcm/core';
import { UNANSWERED_DOUBT_MS } from './doubts.js';
import { memoOf } from './memory.js';
import { stateOf } from './node-state.js';
import { isNamedFor } from './strays.js';
import type { World } from './survey.js';
import { usersOf } from './users.js';
import type { Attachment } from './views.js';

/**
 * For an attachment found at the start of a term. If it is not listed, the last leader may have sent
 * a delete that is still on its way, and listing it would let kubelet mount it just before that lands.
 */
export function inheritDoubt(attachment: Attachment, world: World): void {
  const { caches, strays, memory, clock } = world;
  const { metadata, spec } = attachment;
  const node = caches.nodes.get({ name: spec.nodeName });
  const volumeName = strays.volumesOf(attachment).find((name) => isNamedFor(attachment, name));
  if (!node || !volumeName || isTerminating(attachment)) return;
  if (stateOf(node, volumeName).isListed) return;
  // A pod that is as old as the attachment has needed it all along, so nobody was detaching it.
  const createdAt = Date.parse(metadata.creationTimestamp ?? '');
  const wasAlwaysNeeded = usersOf(volumeName, caches).some(
    ({ pod, nodeName }) =>
      nodeName === spec.nodeName && Date.parse(pod.metadata.creationTimestamp ?? '') <= createdAt,
  );
  if (wasAlwaysNeeded) return;
  const untilMs = clock.monotonic() + UNANSWERED_DOUBT_MS;
  memoOf(memory, volumeName, spec.nodeName).deleteDoubt = { uid: metadata.uid, untilMs };
}
