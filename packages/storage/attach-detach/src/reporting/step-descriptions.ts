import { formatDuration, keyOf } from '@kcm/core';
import { MANAGED_ANNOTATION } from '../nodes/node-state.js';
import type { Step } from '../placement/plan.js';
import type { VolumeOnNode, VolumeState } from '../placement/volume-state.js';
import { otherHolders } from './pod-events.js';

/** Says in plain words where a volume stands on one node, and what it waits for. */
export function describeStep(found: VolumeState, placement: VolumeOnNode, step: Step): string {
  const name =
    placement.users[0]?.volume.label ?? placement.object?.spec.source.persistentVolumeName;
  return `Volume ${name ?? found.volumeName} on node ${placement.nodeName}: ${situation(found, placement, step)}.`;
}

function situation(found: VolumeState, placement: VolumeOnNode, step: Step): string {
  const attachment = `VolumeAttachment ${placement.memo.attachmentName ?? ''}`;
  const { attachError, detachError } = placement.object?.status ?? {};
  switch (step.status) {
    case 'absent':
      return placement.hasForeignAttachment
        ? 'it has a VolumeAttachment that this controller did not make and will not delete'
        : 'it is detached';
    case 'unmanaged':
      return `the node is left alone, since it lacks the annotation ${MANAGED_ANNOTATION}`;
    case 'kept':
      return whyKept(placement);
    case 'blocked':
      return `it allows only one node, and ${holders(found, placement)}`;
    case 'attaching':
      if (step.replace)
        return `${attachment} names a deleted PersistentVolume, and is to be replaced`;
      if (step.create) return `${attachment} is to be created`;
      return attachError
        ? `the CSI attacher failed on ${attachment}: ${attachError.message ?? ''}`
        : `waiting for the CSI attacher to confirm ${attachment}`;
    case 'listing':
      return "it is attached, and about to be listed in the node's volumesAttached";
    case 'attached':
      return 'it is attached';
    case 'in-doubt':
      return `a request about ${attachment} had no clear answer, or none that this leader saw, and may still take effect, so nothing moves until it does or has expired`;
    case 'in-use':
      return `no pod there needs it, but it may still be mounted; ${whenDetached(placement)}`;
    case 'unlisting':
      return "no pod there needs it, and it is being removed from the node's volumesAttached";
    case 'detaching':
      if (step.detach) return `no pod there needs it, and it is to be detached (${step.detach})`;
      return detachError
        ? `the CSI attacher failed to detach ${attachment}: ${detachError.message ?? ''}`
        : `waiting for the CSI attacher to detach ${attachment}`;
  }
}

function holders(found: VolumeState, placement: VolumeOnNode): string {
  const names = otherHolders(found, placement).map(({ nodeName }) => nodeName);
  return names.length > 0 ? `node ${names.join(', ')} has it` : 'another node goes first';
}

function whyKept({ keptFor, node, users }: VolumeOnNode): string {
  if (keptFor)
    return `it stays, since pod ${keyOf(keptFor.metadata)} has a claim or source that cannot be followed and may be for this volume`;
  if (node.presence === 'deleted')
    return 'the node does not exist, and nothing changes until the pods that are bound to it are deleted';
  return (
    users[0]?.volume.problem ??
    "the node's CSINode does not name Portworx as migrated, so kubelet attaches it"
  );
}

function whenDetached({ node, overdueInMs }: VolumeOnNode): string {
  if (node.health === 'healthy')
    return 'the node is healthy, so it stays until kubelet takes it out of volumesInUse';
  const condition = `the node is ${node.presence === 'deleted' ? 'deleted' : 'not ready'}`;
  if (Number.isFinite(overdueInMs))
    return `${condition}, so it is detached by force within ${formatDuration(Math.ceil(overdueInMs / 1000) * 1000)}`;
  const remedy =
    node.presence === 'deleted' ? 'delete the VolumeAttachment' : 'taint the node out-of-service';
  return `${condition} and forced detaches are disabled, so ${remedy} once the machine is off`;
}
