import { isTerminating } from '@kcm/core';
import { usersOf } from '../demand/users.js';
import { stateOf } from '../nodes/node-state.js';
import type { Attachment } from '../views.js';
import { memoOf } from './memory.js';
import { UNANSWERED_WRITE_MS } from './uncertain-writes.js';
import { isNamedFor } from './unknown-attachments.js';
import type { TermState } from './volume-state.js';

/**
 * For an attachment found at the start of a term. If it is not listed, the last leader may have sent
 * a delete that is still on its way, and listing it would let kubelet mount it just before that lands.
 */
export function allowForLateDelete(attachment: Attachment, state: TermState): void {
  const { caches, unknownAttachments, memory, clock } = state;
  const { metadata, spec } = attachment;
  const node = caches.nodes.get({ name: spec.nodeName });
  const volumeName = unknownAttachments
    .volumesOf(attachment)
    .find((name) => isNamedFor(attachment, name));
  if (!node || !volumeName || isTerminating(attachment)) return;
  if (stateOf(node, volumeName).isListed) return;
  // A pod that is as old as the attachment has needed it all along, so nobody was detaching it.
  const createdAt = Date.parse(metadata.creationTimestamp ?? '');
  const wasAlwaysNeeded = usersOf(volumeName, caches).some(
    ({ pod, nodeName }) =>
      nodeName === spec.nodeName && Date.parse(pod.metadata.creationTimestamp ?? '') <= createdAt,
  );
  if (wasAlwaysNeeded) return;
  const untilMs = clock.monotonic() + UNANSWERED_WRITE_MS;
  memoOf(memory, volumeName, spec.nodeName).uncertainDelete = { uid: metadata.uid, untilMs };
}
