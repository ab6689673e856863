import type { Explanation, ObjectName, Queue, View } from '@kcm/core';
import { follow, hasTerminated, resolve } from '../demand/pod-volumes.js';
import { skipsAttaching } from '../demand/users.js';
import { plan } from '../placement/plan.js';
import { volumeStateOf, type TermState } from '../placement/volume-state.js';
import {
  AttachmentView,
  ClaimView,
  PersistentVolumeView,
  PodView,
  type Attachment,
  type PersistentVolume,
  type Pod,
} from '../views.js';
import { persistentVolumesByVolume } from '../watches.js';
import { describeStep } from './step-descriptions.js';

/** What there is to say about an object: the volumes behind it, and what keeps it from having more. */
interface Subject {
  readonly volumeNames?: readonly string[];
  /** The node that matters, if only one does. */
  readonly nodeName?: string;
  readonly remarks?: readonly string[];
}

/** Answers "why is my volume stuck?" from the present state, with one explanation for each volume. */
export function explain(
  resource: View,
  at: ObjectName,
  state: TermState,
  queues: { readonly volumes: Queue; readonly nodes: Queue },
): Explanation[] {
  const { volumeNames = [], nodeName, remarks = [] } = subjectOf(resource, at, state) ?? {};
  const explanations = [...new Set(volumeNames)].map((name) => ({
    ...queues.volumes.explain(name),
    notes: notesOn(name, nodeName, state, queues.nodes),
  }));
  if (remarks.length === 0) return explanations;
  return [...explanations, { ...queues.volumes.explain(''), notes: remarks }];
}

function notesOn(
  volumeName: string,
  only: string | undefined,
  state: TermState,
  nodes: Queue,
): string[] {
  const found = volumeStateOf(volumeName, state);
  const notes = [...plan(found.placements, found.rules)]
    .filter(([{ nodeName }]) => !found.rules.isShared || (only ?? nodeName) === nodeName)
    .flatMap(([placement, step]) => {
      const { error } = state.writer.hasWork(placement.nodeName)
        ? nodes.explain(placement.nodeName)
        : {};
      const failure = error
        ? [`The status of node ${placement.nodeName} cannot be written: ${error}`]
        : [];
      return [describeStep(found, placement, step), ...failure];
    });
  if (skipsAttaching(volumeName, state.caches))
    return [`Volume ${volumeName} needs no attaching: its CSIDriver says so.`, ...notes];
  return notes.length > 0
    ? notes
    : [`No scheduled pod needs volume ${volumeName}, and no node has it.`];
}

function subjectOf({ id }: View, at: ObjectName, state: TermState): Subject | undefined {
  const { pods, claims, persistentVolumes, attachments } = state.caches;
  switch (id) {
    case PodView.id: {
      const pod = pods.get(at);
      return pod && podSubject(pod, state);
    }
    case ClaimView.id: {
      const bound = claims.get(at) && follow(at, undefined, state.caches);
      if (typeof bound === 'string') return { remarks: [`The claim ${at.name} ${bound}.`] };
      return bound && persistentVolumeSubject(bound);
    }
    case PersistentVolumeView.id: {
      const persistentVolume = persistentVolumes.get(at);
      return persistentVolume && persistentVolumeSubject(persistentVolume);
    }
    case AttachmentView.id: {
      const attachment = attachments.get(at);
      return attachment && attachmentSubject(attachment, state);
    }
    default:
      return undefined;
  }
}

function podSubject(pod: Pod, { caches }: TermState): Subject {
  const { volumes, unresolved } = resolve(pod, caches);
  const nodeName = pod.spec?.nodeName;
  const remarks = unresolved.map(({ claim, reason }) => `The claim ${claim.name} ${reason}.`);
  if (volumes.length > 0 && !nodeName)
    remarks.push('Nothing is attached for the pod until it is scheduled.');
  if (volumes.length > 0 && hasTerminated(pod))
    remarks.push('The pod has terminated and needs no volumes.');
  return { volumeNames: volumes.map(({ name }) => name), nodeName, remarks };
}

function persistentVolumeSubject(persistentVolume: PersistentVolume): Subject {
  const volumeNames = persistentVolumesByVolume(persistentVolume);
  const remark = `PersistentVolume ${persistentVolume.metadata.name} is of a kind that needs no attaching.`;
  return volumeNames.length > 0 ? { volumeNames } : { remarks: [remark] };
}

function attachmentSubject(attachment: Attachment, { unknownAttachments }: TermState): Subject {
  const volumeNames = unknownAttachments.volumesOf(attachment);
  const remark = 'Its PersistentVolume is gone and no node lists its volume, so it is left alone.';
  return volumeNames.length > 0
    ? { volumeNames, nodeName: attachment.spec.nodeName }
    : { remarks: [remark] };
}
