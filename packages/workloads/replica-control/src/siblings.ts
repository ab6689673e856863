import { byController, controllerOf, type Lookup } from '@kcm/core';
import type { Owner } from './owner.js';

/** The other ReplicaSets that its owner controls. */
export function siblingsOf(owner: Owner, owners: Lookup<Owner>): Owner[] {
  const { uid, namespace } = owner.metadata;
  const parent = controllerOf(owner);
  return (parent ? owners.by(byController, parent.uid) : []).filter(
    ({ metadata }) => metadata.uid !== uid && metadata.namespace === namespace,
  );
}
