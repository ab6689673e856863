import type { Request } from '../nodes/entries.js';
import { detachReason, type DetachReason, type NodeState } from '../nodes/node-state.js';

/** One volume on one node. */
export interface Placement {
  readonly nodeName: string;
  readonly node: NodeState;
  /** `kept`: a pod may need it, so it stays if it is there, but it is not attached anew. */
  readonly demand: 'wanted' | 'kept' | 'none';
  readonly hasRunningPod: boolean;
  /** `pending` includes failed. */
  readonly attachment?: 'pending' | 'attached' | 'terminating';
  /** Whether the attachment has failed and never can succeed, since its PersistentVolume is gone. */
  readonly isObsolete?: boolean;
  /** Whether someone else has attached it here, under a name that is not kubelet's. */
  readonly hasForeignAttachment: boolean;
  /** Whether the node had the volume at the last look, and we have not taken it away since. */
  readonly isHolder: boolean;
  /** Whether a create or a delete of unknown outcome may yet take effect. */
  readonly mayYetAppear: boolean;
  readonly mayYetVanish: boolean;
  /** Whether it has been unwanted for so long that an unhealthy node may lose it by force. */
  readonly isOverdue: boolean;
}

export interface Rules {
  /** Whether there is no VolumeAttachment, and the entry in `volumesAttached` is all. */
  readonly isDirect: boolean;
  readonly isShared: boolean;
  /** Whether a listed volume that a pod needs is checked against its VolumeAttachment. */
  readonly verifies: boolean;
}

export type Status =
  | 'absent'
  | 'unmanaged'
  | 'kept'
  | 'blocked'
  | 'attaching'
  | 'listing'
  | 'attached'
  | 'in-doubt'
  | 'in-use'
  | 'unlisting'
  | 'detaching';

export interface Step {
  readonly status: Status;
  /** Absent to leave the node's entry as it is. */
  readonly entry?: Request;
  readonly create?: true;
  /** Delete the obsolete attachment, whose name a new one needs. */
  readonly replace?: true;
  /** Read the node live, and detach if this is still the step. */
  readonly detach?: DetachReason;
  /** The next value of `isHolder`. */
  readonly holds: boolean;
}

/** What the other nodes leave room for. */
interface Room {
  readonly toAttach: boolean;
  readonly toList: boolean;
}

/** Whether the node has the volume, or may have it, or is about to get it back. */
export function occupies(placement: Placement, rules: Rules): boolean {
  const { attachment, hasForeignAttachment, mayYetAppear, node } = placement;
  const isThere = attachment !== undefined || hasForeignAttachment || node.isListed;
  return isThere || mayYetAppear || stillHolds(placement, rules);
}

/** The next step on each node. A volume that is not shared goes to one only when no other occupies it. */
export function plan<P extends Placement>(placements: readonly P[], rules: Rules): Map<P, Step> {
  const occupied = new Set(placements.filter((placement) => occupies(placement, rules)));
  const listed = new Set(placements.filter(({ node }) => node.isListed));
  const steps = new Map<P, Step>();
  for (const placement of placements.toSorted(byPrecedence)) {
    const isFreeOf = (nodes: Set<P>): boolean =>
      rules.isShared || nodes.size === Number(nodes.has(placement));
    const step = decide(placement, rules, {
      toAttach: isFreeOf(occupied),
      toList: isFreeOf(listed),
    });
    if (step.create || step.entry === 'list') occupied.add(placement);
    if (step.entry === 'list') listed.add(placement);
    steps.set(placement, step);
  }
  return steps;
}

/** A pod that is running has the volume mounted, whatever has become of the records. */
function byPrecedence(a: Placement, b: Placement): number {
  const byRunning = Number(b.hasRunningPod) - Number(a.hasRunningPod);
  return byRunning || (a.nodeName < b.nodeName ? -1 : 1);
}

/** A node does not lose its turn because someone else removed its attachment or its entry. */
function stillHolds({ isHolder, demand, node }: Placement, { isDirect }: Rules): boolean {
  if (!isHolder || node.presence === 'unmanaged') return false;
  return isDirect || demand !== 'none' || (node.isInUse && node.health === 'healthy');
}

function decide(placement: Placement, rules: Rules, room: Room): Step {
  const { node, demand, attachment, mayYetVanish } = placement;
  if (node.presence === 'unmanaged') return { status: 'unmanaged', holds: false };
  const isThere = node.isListed || attachment === 'attached' || attachment === 'pending';
  const holds = isThere || stillHolds(placement, rules);
  // Were it listed while a delete is still on its way, kubelet could mount it just before that lands.
  const isConfirmed = rules.isDirect ? holds : attachment === 'attached' && !mayYetVanish;
  const entry = isConfirmed && (node.isListed || room.toList) ? 'list' : 'unlist';
  if (demand === 'none') return withdraw(placement, rules, { entry, holds });
  if (node.isListed && !isConfirmed && !rules.verifies) return { status: 'attached', holds };
  if (demand === 'kept') return { status: 'kept', entry, holds };
  return provide(placement, rules, room, { entry, holds });
}

/** The entry and the hold that are right while nothing else is to be done. */
type Standing = Pick<Step, 'entry' | 'holds'>;

function provide(placement: Placement, rules: Rules, room: Room, standing: Standing): Step {
  const { node, attachment, mayYetVanish } = placement;
  if (standing.entry === 'list')
    return { status: node.isListed ? 'attached' : 'listing', ...standing };
  if (attachment === 'terminating') return { status: 'detaching', ...standing };
  if (mayYetVanish) return { status: 'in-doubt', ...standing };
  if (placement.isObsolete && !node.isListed && !placement.hasRunningPod)
    return { status: 'attaching', replace: true, ...standing };
  if (attachment === 'pending') return { status: 'attaching', ...standing };
  if (attachment || !room.toAttach) return { status: 'blocked', entry: 'unlist', holds: false };
  return rules.isDirect
    ? { status: 'listing', entry: 'list', holds: true }
    : { status: 'attaching', create: true, ...standing };
}

function withdraw(placement: Placement, rules: Rules, standing: Standing): Step {
  const { node, attachment, mayYetAppear, isOverdue } = placement;
  if (attachment === 'terminating') return { status: 'detaching', ...standing };
  if (rules.isDirect ? !standing.holds : !attachment) {
    if (node.isListed) return { status: 'unlisting', ...standing };
    if (mayYetAppear) return { status: 'in-doubt', ...standing };
    return { status: standing.holds ? 'in-use' : 'absent', ...standing };
  }
  const reason = detachReason(node, isOverdue);
  if (!reason) return { status: 'in-use', ...standing };
  const release = isOverdue ? 'release-overdue' : 'release';
  return node.isListed
    ? { status: 'unlisting', entry: release, holds: true }
    : { status: 'detaching', entry: 'unlist', detach: reason, holds: true };
}
