import type { ClaimingPod } from '@kcm/claim-consumers';
import {
  controllerReference,
  isTerminating,
  Pods,
  type Draft,
  type ResourceClaim,
  type ResourceClaimTemplate,
} from '@kcm/core';

/** Says which entry of its pod a claim was made for, so that one whose record was lost is found again. */
const ENTRY_NAME = 'resource.kubernetes.io/pod-claim-name';
const LONGEST_PREFIX = 57;

type ClaimSpec = ResourceClaim['spec'];

/** An entry of a pod's `spec.resourceClaims` that names a template. */
export interface Entry {
  readonly name: string;
  readonly template: string;
  /** The claim that the pod's status gives for it. */
  readonly recorded?: string;
}

/** The entries that need a claim of their own. A record without a claim's name says that none is needed. */
export function templateEntries({ spec, status }: ClaimingPod): Entry[] {
  if (!spec?.resourceClaims) return [];
  const records = new Map(
    status?.resourceClaimStatuses?.map((one) => [one.name, one.resourceClaimName]),
  );
  return spec.resourceClaims.flatMap(({ name, resourceClaimTemplateName: template }) => {
    const recorded = records.get(name);
    return template && (recorded || !records.has(name)) ? [{ name, template, recorded }] : [];
  });
}

export function unrecordedEntries(pod: ClaimingPod): Entry[] {
  return templateEntries(pod).filter(({ recorded }) => !recorded);
}

/** The names of a pod's own claims that can still be used, by the entry that each was made for. */
export function claimsByEntry(owned: readonly ResourceClaim[]): Map<string | undefined, string> {
  return new Map(
    owned
      .filter((claim) => !isTerminating(claim))
      .map(({ metadata }) => [metadata.annotations?.[ENTRY_NAME], metadata.name]),
  );
}

/** Long names are cut in proportion, so that something of both remains. */
export function namePrefix(pod: string, entry: string): string {
  const whole = `${pod}-${entry}-`;
  if (whole.length <= LONGEST_PREFIX) return whole;
  const cut = (name: string): string =>
    name.slice(0, Math.floor((name.length * LONGEST_PREFIX) / whole.length));
  // A dot may not stand before a hyphen, and a name may not begin with one.
  return `${cut(pod).replace(/\.$/, '') || pod.charAt(0)}-${cut(entry)}`;
}

export function claimFromTemplate(
  pod: ClaimingPod,
  entry: Entry,
  { spec: { metadata, spec } }: ResourceClaimTemplate,
): Draft<ResourceClaim> {
  return {
    metadata: {
      namespace: pod.metadata.namespace,
      generateName: namePrefix(pod.metadata.name, entry.name),
      labels: metadata?.labels,
      annotations: { ...metadata?.annotations, [ENTRY_NAME]: entry.name },
      ownerReferences: [controllerReference(Pods, pod)],
    },
    spec,
  };
}

export function asksForAdminAccess({ devices }: ClaimSpec): boolean {
  return devices?.requests?.some(({ exactly }) => exactly?.adminAccess) ?? false;
}

/** The gate that a claim needs and that is off. A server without it would drop the field, and grant something else. */
export function missingGate(
  spec: ClaimSpec,
  gates: { readonly adminAccess: boolean; readonly prioritizedList: boolean },
): string | undefined {
  if (!gates.adminAccess && asksForAdminAccess(spec)) return 'DRAAdminAccess';
  const hasAlternatives = spec.devices?.requests?.some((one) => one.firstAvailable?.length);
  return !gates.prioritizedList && hasAlternatives ? 'DRAPrioritizedList' : undefined;
}
