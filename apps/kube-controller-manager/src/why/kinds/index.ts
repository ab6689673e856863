import type { View } from '@kcm/core';
import type { Examiner } from '../examiner.js';
import { budgets, nodes } from './nodes.js';
import { namespaces, otherKind } from './others.js';
import { pods } from './pods.js';
import { services } from './services.js';
import { claims, volumes } from './volumes.js';
import { workloads } from './workloads.js';

const EXAMINERS = new Map(
  [...workloads, pods, claims, volumes, services, nodes, budgets, namespaces].map((one) => [
    one.view.id,
    one,
  ]),
);

export function examinerFor(resource: View): Examiner {
  return EXAMINERS.get(resource.id) ?? otherKind(resource);
}

/** Whether a chain reads the kind by listing its namespace, since it often needs many. */
export function isListedWhole({ id, namespaced }: View): boolean {
  return namespaced && EXAMINERS.has(id);
}
