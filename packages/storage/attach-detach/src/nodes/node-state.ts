import { isReady, own } from '@kcm/core';
import { perObject } from '../per-object.js';
import type { Node } from '../views.js';

export const MANAGED_ANNOTATION = 'volumes.kubernetes.io/controller-managed-attach-detach';
export const OUT_OF_SERVICE_TAINT = 'node.kubernetes.io/out-of-service';

export type Health = 'healthy' | 'not-ready' | 'out-of-service';

/** What a node says about itself and one volume. */
export interface NodeState {
  readonly presence: 'managed' | 'unmanaged' | 'deleted';
  readonly health: Health;
  /** In `volumesInUse`. Kubelet reports a volume there before it mounts it, and until it has unmounted it. */
  readonly isInUse: boolean;
  /** In `volumesAttached`, without which kubelet does not begin to mount it. */
  readonly isListed: boolean;
}

/** A node that was gone before we could see it may have anything mounted. */
export const UNSEEN_NODE: NodeState = {
  presence: 'deleted',
  health: 'not-ready',
  isInUse: true,
  isListed: false,
};

/** Why a volume may be taken from a node. The last two are forced. */
export type DetachReason = 'unmounted' | 'out-of-service' | 'timeout';

export function isManaged({ metadata }: Node): boolean {
  return own(metadata.annotations, MANAGED_ANNOTATION) !== undefined;
}

export function healthOf(node: Node): Health {
  if (node.spec?.taints?.some(({ key }) => key === OUT_OF_SERVICE_TAINT)) return 'out-of-service';
  return isReady(node) ? 'healthy' : 'not-ready';
}

const reportOf = perObject((node: Node) => ({
  presence: isManaged(node) ? ('managed' as const) : ('unmanaged' as const),
  health: healthOf(node),
  inUse: new Set(node.status?.volumesInUse),
  listed: new Set(node.status?.volumesAttached?.map(({ name }) => name)),
}));

export function stateOf(node: Node, volumeName: string): NodeState {
  const { presence, health, inUse, listed } = reportOf(node);
  return { presence, health, isInUse: inUse.has(volumeName), isListed: listed.has(volumeName) };
}

/** What remains of a node's last report once the node is deleted. */
export function afterDeletion({ health, isInUse }: NodeState): NodeState {
  return { ...UNSEEN_NODE, isInUse, ...(health === 'out-of-service' && { health }) };
}

/** @param isOverdue Whether the wait for an unmount is over. */
export function detachReason(
  { health, isInUse }: NodeState,
  isOverdue: boolean,
): DetachReason | undefined {
  if (!isInUse) return 'unmounted';
  if (health === 'out-of-service') return health;
  return health === 'not-ready' && isOverdue ? 'timeout' : undefined;
}
