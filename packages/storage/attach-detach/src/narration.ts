import { formatDuration, keyOf } from '@kcm/core';
import { MANAGED_ANNOTATION } from './node-state.js';
import type { Step } from './plan.js';
import { rivalsOf } from './pod-events.js';
import type { Site, Survey } from './survey.js';

/** Says in plain words where a volume stands on one node, and what it waits for. */
export function narrate(survey: Survey, site: Site, step: Step): string {
  const name = site.users[0]?.volume.label ?? site.object?.spec.source.persistentVolumeName;
  return `Volume ${name ?? survey.volumeName} on node ${site.nodeName}: ${situation(survey, site, step)}.`;
}

function situation(survey: Survey, site: Site, step: Step): string {
  const attachment = `VolumeAttachment ${site.memo.attachmentName ?? ''}`;
  const { attachError, detachError } = site.object?.status ?? {};
  switch (step.status) {
    case 'absent':
      return site.hasForeignAttachment
        ? 'it has a VolumeAttachment that this controller did not make and will not delete'
        : 'it is detached';
    case 'unmanaged':
      return `the node is left alone, since it lacks the annotation ${MANAGED_ANNOTATION}`;
    case 'kept':
      return whyKept(site);
    case 'blocked':
      return `it allows only one node, and ${holders(survey, site)}`;
    case 'attaching':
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
      return `no pod there needs it, but it may still be mounted; ${outlook(site)}`;
    case 'unlisting':
      return "no pod there needs it, and it is being removed from the node's volumesAttached";
    case 'detaching':
      if (step.detach) return `no pod there needs it, and it is to be detached (${step.detach})`;
      return detachError
        ? `the CSI attacher failed to detach ${attachment}: ${detachError.message ?? ''}`
        : `waiting for the CSI attacher to detach ${attachment}`;
  }
}

function holders(survey: Survey, site: Site): string {
  const names = rivalsOf(survey, site).map(({ nodeName }) => nodeName);
  return names.length > 0 ? `node ${names.join(', ')} has it` : 'another node goes first';
}

function whyKept({ keptFor, node, users }: Site): string {
  if (keptFor)
    return `it stays, since pod ${keyOf(keptFor.metadata)} has a claim or source that cannot be followed and may be for this volume`;
  if (node.presence === 'deleted')
    return 'the node does not exist, and nothing changes until the pods that are bound to it are deleted';
  return (
    users[0]?.volume.problem ??
    "the node's CSINode does not name Portworx as migrated, so kubelet attaches it"
  );
}

function outlook({ node, overdueInMs }: Site): string {
  if (node.health === 'healthy')
    return 'the node is healthy, so it stays until kubelet takes it out of volumesInUse';
  const condition = `the node is ${node.presence === 'deleted' ? 'deleted' : 'not ready'}`;
  if (Number.isFinite(overdueInMs))
    return `${condition}, so it is detached by force in ${formatDuration(Math.ceil(overdueInMs / 1000) * 1000)}`;
  const remedy =
    node.presence === 'deleted' ? 'delete the VolumeAttachment' : 'taint the node out-of-service';
  return `${condition} and forced detaches are disabled, so ${remedy} once the machine is off`;
}
