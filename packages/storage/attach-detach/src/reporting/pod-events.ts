import type { User } from '../demand/users.js';
import { csiIdentityOf } from '../demand/volume.js';
import type { Step } from '../placement/plan.js';
import type { VolumeOnNode, VolumeState } from '../placement/volume-state.js';
import type { Pod } from '../views.js';

/** How long an attacher may be silent before pods hear of it. We go on waiting. */
export const ATTACH_TIMEOUT_MS = 120_000;

export interface PodEvent {
  readonly pod: Pod;
  readonly type: 'normal' | 'warning';
  readonly reason: string;
  readonly message: string;
}

/** What the pods on a node should be lastEvents about a step that has lasted this long, in Go's words. */
export function eventsFor(
  found: VolumeState,
  placement: VolumeOnNode,
  step: Step,
  forMs: number,
): PodEvent[] {
  if (placement.node.presence !== 'managed') return [];
  return placement.users.flatMap((user) => {
    const { pod, volume } = user;
    if (step.status === 'listing') {
      const message = `AttachVolume.Attach succeeded for volume "${volume.label}" `;
      return { pod, type: 'normal', reason: 'SuccessfulAttachVolume', message } as const;
    }
    if (step.status === 'blocked') {
      return warning(
        pod,
        `Multi-Attach error for volume "${volume.label}" ${multiAttachCause(found, placement, pod)}`,
      );
    }
    const cause = volume.problem ?? causeOfFailure(found, placement, step, forMs);
    return cause ? attachFailed(user, cause) : [];
  });
}

export function attachFailed({ pod, volume }: User, cause: string): PodEvent {
  return warning(pod, `AttachVolume.Attach failed for volume "${volume.label}" : ${cause}`);
}

/** The other nodes that have the volume. */
export function otherHolders({ occupants }: VolumeState, placement: VolumeOnNode): VolumeOnNode[] {
  return occupants.filter((other) => other !== placement);
}

function warning(pod: Pod, message: string): PodEvent {
  return { pod, type: 'warning', reason: 'FailedAttachVolume', message };
}

function causeOfFailure(
  found: VolumeState,
  placement: VolumeOnNode,
  step: Step,
  forMs: number,
): string | undefined {
  if (step.status === 'detaching') return 'volume attachment is being deleted';
  const csi = csiIdentityOf(found.volumeName);
  if (step.status !== 'attaching' || !placement.object || !csi) return undefined;
  const silence = `timed out waiting for external-attacher of ${csi.driver} CSI driver to attach volume ${csi.volumeHandle}`;
  const error = placement.object.status?.attachError?.message;
  return error ?? (forMs >= ATTACH_TIMEOUT_MS ? silence : undefined);
}

/** The names of pods in other namespaces are not this pod's business. */
function multiAttachCause(
  found: VolumeState,
  placement: VolumeOnNode,
  { metadata: { namespace } }: Pod,
): string {
  const pods = new Set(
    otherHolders(found, placement).flatMap(({ users }) => users.map(({ pod }) => pod)),
  );
  const near = [...pods].flatMap(({ metadata }) =>
    metadata.namespace === namespace ? [metadata.name] : [],
  );
  const users = [
    ...(near.length > 0 ? [`pod(s) ${near.sort().join(', ')}`] : []),
    ...(pods.size > near.length
      ? [`${pods.size - near.length} pod(s) in different namespaces`]
      : []),
  ];
  return pods.size > 0
    ? `Volume is already used by ${users.join(' and ')}`
    : "Volume is already exclusively attached to one node and can't be attached to another";
}
