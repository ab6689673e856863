import {
  claimKeysOf,
  ClaimingPods,
  dynamicResourceAllocation,
  isPodConsumer,
  type ClaimingPod,
} from '@kcm/claim-consumers';
import {
  byController,
  indexed,
  keyOf,
  option,
  ResourceClaims,
  ResourceClaimTemplates,
  type Index,
  type ResourceClaim,
  type Term,
} from '@kcm/core';
import { unrecordedEntries } from './generated-claims.js';

/** Claims by the uid of each pod that they are reserved for. */
export const byReservation: Index<ResourceClaim> = ({ status }) =>
  status?.reservedFor?.filter(isPodConsumer).map(({ uid }) => uid) ?? [];

/** Pods by the key of each template from which they still lack a claim. */
export const byAwaitedTemplate: Index<ClaimingPod> = (pod) =>
  unrecordedEntries(pod).map(({ template }) =>
    keyOf({ namespace: pod.metadata.namespace, name: template }),
  );

export const watches = {
  pods: indexed(ClaimingPods, claimKeysOf, byAwaitedTemplate),
  claims: indexed(ResourceClaims, byController, byReservation),
  templates: ResourceClaimTemplates,
};

export const options = {
  dynamicResourceAllocation,
  adminAccess: option.gate(
    'DRAAdminAccess',
    true,
    'Makes claims from templates that ask for admin access.',
  ),
  prioritizedList: option.gate(
    'DRAPrioritizedList',
    true,
    'Makes claims from templates that use firstAvailable.',
  ),
};

export type ClaimTerm = Term<typeof watches, typeof options>;
