import type { KubeObject, ObjectName, Opinion, View } from '@kcm/core';
import type { Diagnosis, Finding } from './finding.js';
import type { Reads } from './reads.js';

/** The controllers that are asked, by Go's names less `-controller`. */
export const CONSULTED = [
  'deployment',
  'replicaset',
  'replicationcontroller',
  'statefulset',
  'daemonset',
  'job',
  'cronjob',
  'disruption',
  'endpointslice',
  'persistentvolume-binder',
  'persistentvolume-attach-detach',
  'persistentvolumeclaim-protection',
  'persistentvolume-protection',
  'garbage-collector',
  'namespace',
] as const;
export type Consulted = (typeof CONSULTED)[number];

/** What the examination of one object works with. */
export interface Context {
  readonly resource: View;
  readonly reads: Reads;
  readonly now: number;
  /** How long ago a time of the API was. A missing one is long ago. */
  readonly sinceMs: (time: string | undefined) => number;
  /** What a controller would do about this object, or another. */
  readonly ask: (controller: Consulted, about?: Opinion['awaited'][number]) => Promise<Opinion>;
  /** Examines other objects. Those that have gone, and those that the chain has passed through, give nothing. */
  readonly follow: (objects: Opinion['awaited']) => Promise<Finding[]>;
  /** Notes work that is due, and says whether it was due at the last look too. */
  readonly wasDueBefore: (work: string) => boolean;
}

/** How the objects of one kind are judged, while they are not being deleted. */
export interface Examiner {
  readonly view: View;
  readonly examine: (object: KubeObject, context: Context) => Promise<Diagnosis> | Diagnosis;
}

export function examiner<T extends KubeObject>(
  view: View<T>,
  examine: (object: T, context: Context) => Promise<Diagnosis> | Diagnosis,
): Examiner {
  return { view, examine: (object, context) => examine(object as T, context) };
}

/** Objects of one kind, as `follow` takes them. */
export function pointersTo(
  resource: View,
  objects: readonly { readonly metadata: ObjectName }[],
): Opinion['awaited'] {
  return objects.map(({ metadata }) => ({ resource, at: metadata }));
}
