import type { Draft, Pod } from '@kcm/core';
import { podFromTemplate } from '@kcm/pod-control';
import { resourceOf, type Owner } from './owner.js';

export function desiredReplicas({ spec }: Owner): number {
  return spec?.replicas ?? 1;
}

/** One more replica. */
export function podFor(owner: Owner): Draft<Pod> {
  return podFromTemplate(resourceOf(owner), owner, owner.spec?.template);
}
