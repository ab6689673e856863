import { occupies, type Step } from './plan.js';
import type { Site, Survey } from './survey.js';
import type { User } from './users.js';
import type { Pod } from './views.js';
import { csiIdentityOf } from './volume.js';

/** How long an attacher may be silent before pods hear of it. We go on waiting. */
export const ATTACHER_PATIENCE_MS = 120_000;

export interface PodEvent {
  readonly pod: Pod;
  readonly type: 'normal' | 'warning';
  readonly reason: string;
  readonly message: string;
}

/** What the pods on a node should be told about a step that has lasted this long, in Go's words. */
export function eventsFor(survey: Survey, site: Site, step: Step, forMs: number): PodEvent[] {
  if (site.node.presence !== 'managed') return [];
  return site.users.flatMap((user) => {
    const { pod, volume } = user;
    if (step.status === 'listing') {
      const message = `AttachVolume.Attach succeeded for volume "${volume.label}" `;
      return { pod, type: 'normal', reason: 'SuccessfulAttachVolume', message } as const;
    }
    if (step.status === 'blocked') {
      return warning(
        pod,
        `Multi-Attach error for volume "${volume.label}" ${blame(survey, site, pod)}`,
      );
    }
    const cause = volume.problem ?? causeOfFailure(survey, site, step, forMs);
    return cause ? attachFailed(user, cause) : [];
  });
}

export function attachFailed({ pod, volume }: User, cause: string): PodEvent {
  return warning(pod, `AttachVolume.Attach failed for volume "${volume.label}" : ${cause}`);
}

/** The other nodes that have the volume. */
export function rivalsOf({ sites, rules }: Survey, site: Site): Site[] {
  return sites.filter((other) => other !== site && occupies(other, rules));
}

function warning(pod: Pod, message: string): PodEvent {
  return { pod, type: 'warning', reason: 'FailedAttachVolume', message };
}

function causeOfFailure(survey: Survey, site: Site, step: Step, forMs: number): string | undefined {
  if (step.status === 'detaching') return 'volume attachment is being deleted';
  const csi = csiIdentityOf(survey.volumeName);
  if (step.status !== 'attaching' || !site.object || !csi) return undefined;
  const silence = `timed out waiting for external-attacher of ${csi.driver} CSI driver to attach volume ${csi.volumeHandle}`;
  const error = site.object.status?.attachError?.message;
  return error ?? (forMs >= ATTACHER_PATIENCE_MS ? silence : undefined);
}

/** The names of pods in other namespaces are not this pod's business. */
function blame(survey: Survey, site: Site, { metadata: { namespace } }: Pod): string {
  const pods = new Set(rivalsOf(survey, site).flatMap(({ users }) => users.map(({ pod }) => pod)));
  const near = [...pods].flatMap(({ metadata }) =>
    metadata.namespace === namespace ? [metadata.name] : [],
  );
  const culprits = [
    ...(near.length > 0 ? [`pod(s) ${near.sort().join(', ')}`] : []),
    ...(pods.size > near.length
      ? [`${pods.size - near.length} pod(s) in different namespaces`]
      : []),
  ];
  return pods.size > 0
    ? `Volume is already used by ${culprits.join(' and ')}`
    : "Volume is already exclusively attached to one node and can't be attached to another";
}
