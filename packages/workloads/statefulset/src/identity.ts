import {
  keyOf,
  own,
  StatefulSets,
  type Draft,
  type KubeObject,
  type Pod,
  type StatefulSet,
} from '@kcm/core';
import { podFromTemplate, type CountedPod } from '@kcm/pod-control';
import type { Template } from '@kcm/revision-history';

const REVISION_LABEL = 'controller-revision-hash';
const NAME_LABEL = 'statefulset.kubernetes.io/pod-name';
const INDEX_LABEL = 'apps.kubernetes.io/pod-index';
const ORDINAL = /-(0|[1-9]\d{0,9})$/;

/** A template, and the name of its revision. */
export interface Version {
  readonly name: string;
  readonly template: Template;
}

/** The ordinals that should have a pod: from `start`, up to but not including `end`. */
export function rangeOf({ spec }: StatefulSet): { start: number; end: number } {
  const start = spec?.ordinals?.start ?? 0;
  return { start, end: start + (spec?.replicas ?? 1) };
}

export function isInRange(set: StatefulSet, ordinal: number): boolean {
  const { start, end } = rangeOf(set);
  return ordinal >= start && ordinal < end;
}

/** Splits `web-2` into `web` and 2. */
export function splitName(name: string): { stem: string; ordinal: number } | undefined {
  const match = ORDINAL.exec(name);
  return match ? { stem: name.slice(0, match.index), ordinal: Number(match[1]) } : undefined;
}

/** The key of an object without its ordinal, if it has one. For a pod, that is its StatefulSet's key. */
export function stemKeysOf({ metadata: { namespace, name } }: KubeObject): string[] {
  const stem = splitName(name)?.stem;
  return stem === undefined ? [] : [keyOf({ namespace, name: stem })];
}

/** A pod's ordinal, if its name is one of this set's. */
export function ordinalIn(set: StatefulSet, pod: KubeObject): number | undefined {
  const parts = splitName(pod.metadata.name);
  return parts?.stem === set.metadata.name ? parts.ordinal : undefined;
}

export function podName(set: StatefulSet, ordinal: number): string {
  return `${set.metadata.name}-${ordinal}`;
}

export function claimName(
  templateName: string | undefined,
  set: StatefulSet,
  ordinal: number,
): string {
  return `${templateName ?? ''}-${podName(set, ordinal)}`;
}

export function revisionOf(pod: CountedPod): string {
  return own(pod.metadata.labels, REVISION_LABEL) ?? '';
}

export function identityLabels(set: StatefulSet, ordinal: number): Record<string, string> {
  return { [NAME_LABEL]: podName(set, ordinal), [INDEX_LABEL]: String(ordinal) };
}

/** Whether a Service that selects this one pod by its name would find it. */
export function hasIdentity({ metadata }: CountedPod): boolean {
  return own(metadata.labels, NAME_LABEL) === metadata.name;
}

/** The pod of an ordinal. A claim takes the place of the template's volume of the same name. */
export function podFor(set: StatefulSet, ordinal: number, version: Version): Draft<Pod> {
  const { metadata, spec = { containers: [] } } = podFromTemplate(
    StatefulSets,
    set,
    version.template,
  );
  const name = podName(set, ordinal);
  const claimed = new Set(
    set.spec?.volumeClaimTemplates?.map((claim) => claim.metadata?.name ?? ''),
  );
  const volumes = [
    ...[...claimed].map((volume) => ({
      name: volume,
      persistentVolumeClaim: { claimName: claimName(volume, set, ordinal) },
    })),
    ...(spec.volumes ?? []).filter((volume) => !claimed.has(volume.name)),
  ];
  const labels = {
    ...metadata.labels,
    ...identityLabels(set, ordinal),
    [REVISION_LABEL]: version.name,
  };
  return {
    metadata: { ...metadata, name, labels },
    spec: { ...spec, hostname: name, subdomain: set.spec?.serviceName, volumes },
  };
}
