import {
  ReplicaSets,
  ReplicationControllers,
  type LabelSelector,
  type ReplicaSet,
  type ReplicationController,
  type Resource,
} from '@kcm/core';

/** The two kinds differ only in how they write their selector. */
export type Owner = ReplicaSet | ReplicationController;

export function resourceOf(owner: Owner): Resource<Owner> {
  return isReplicationController(owner) ? ReplicationControllers : ReplicaSets;
}

export function selectorOf(owner: Owner): LabelSelector | undefined {
  if (!isReplicationController(owner)) return owner.spec?.selector;
  return owner.spec?.selector && { matchLabels: owner.spec.selector };
}

function isReplicationController(owner: Owner): owner is ReplicationController {
  return owner.kind === ReplicationControllers.kind;
}
