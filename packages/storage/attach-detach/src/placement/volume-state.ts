import { isTerminating, type Term } from '@kcm/core';
import { hasMigratedPortworx, possibleUser, usersOf, type User } from '../demand/users.js';
import { attachmentName, csiIdentityOf, isDirect } from '../demand/volume.js';
import { stateOf, UNSEEN_NODE, type NodeState } from '../nodes/node-state.js';
import type { NodeWriter } from '../nodes/node-writer.js';
import type { options } from '../options.js';
import type { Attachment, Node, Pod } from '../views.js';
import {
  attachmentsBySource,
  nodesByListedVolume,
  persistentVolumesByVolume,
  type Caches,
  type watches,
} from '../watches.js';
import type { Memo, Memory } from './memory.js';
import { occupies, type Placement, type Rules } from './plan.js';
import { sourceOf, type UnknownAttachments } from './unknown-attachments.js';

/** Everything that is known during one term. */
export interface TermState extends Term<typeof watches, typeof options> {
  readonly memory: Memory;
  readonly unknownAttachments: UnknownAttachments;
  readonly writer: NodeWriter;
}

/** A placement, and the objects that it was derived from. */
export interface VolumeOnNode extends Placement {
  readonly memo: Memo;
  readonly users: readonly User[];
  /** The pod for whose sake it is kept, though its claim cannot be followed. */
  readonly keptFor?: Pod;
  readonly object?: Attachment;
  /** Time left until it is overdue. Infinite if it never will be. */
  readonly overdueInMs: number;
}

export interface VolumeState {
  readonly volumeName: string;
  readonly placements: readonly VolumeOnNode[];
  /** Those of them that have the volume, or may have. */
  readonly occupants: readonly VolumeOnNode[];
  readonly rules: Rules;
}

/** A node as it was just read, to use in place of the cached one. */
export interface LiveNode {
  readonly name: string;
  readonly node: Node | undefined;
}

interface Evidence {
  readonly memo: Memo;
  readonly users: User[];
  /** Attachments whose source is this volume, whatever their names. */
  readonly attachments: Attachment[];
}

/** Finds every node that wants a volume or may have it. It only reads indexes, and never waits. */
export function volumeStateOf(volumeName: string, state: TermState, live?: LiveNode): VolumeState {
  const { caches } = state;
  const evidence = [...gather(volumeName, state).values()];
  // PersistentVolumes can disagree about one disk. Of those in play, the strictest counts.
  const isShared = evidence.every(
    ({ users, attachments }) =>
      users.every(({ volume }) => volume.isShared) &&
      attachments.every((attachment) => sourceOf(attachment, caches)?.isShared),
  );
  const placements = evidence.map((found) => placementOf(volumeName, found, state, live));
  const verifies = !state.options.disableReconcileSync;
  const rules = { isDirect: isDirect(volumeName), isShared, verifies };
  const occupants = placements.filter((placement) => occupies(placement, rules));
  return { volumeName, placements, occupants, rules };
}

function gather(
  volumeName: string,
  { caches, memory, unknownAttachments }: TermState,
): Map<string, Evidence> {
  const evidence = new Map<string, Evidence>();
  const on = (nodeName: string, memo: Memo = { nodeName }): Evidence => {
    const found = evidence.get(nodeName) ?? { memo, users: [], attachments: [] };
    evidence.set(nodeName, found);
    return found;
  };
  for (const memo of memory.get(volumeName) ?? []) on(memo.nodeName, memo);
  for (const user of usersOf(volumeName, caches)) on(user.nodeName).users.push(user);
  for (const { metadata } of caches.nodes.by(nodesByListedVolume, volumeName)) on(metadata.name);
  if (!csiIdentityOf(volumeName)) return evidence;
  const sources = caches.persistentVolumes
    .by(persistentVolumesByVolume, volumeName)
    .map(({ metadata }) => metadata.name);
  for (const source of [volumeName, ...sources]) {
    for (const attachment of caches.attachments.by(attachmentsBySource, source))
      on(attachment.spec.nodeName).attachments.push(attachment);
  }
  const mayAttach = [...evidence.values()].some(
    ({ users, attachments }) => users.length > 0 && attachments.length === 0,
  );
  if (mayAttach) for (const { spec } of unknownAttachments.search(volumeName)) on(spec.nodeName);
  return evidence;
}

function placementOf(
  volumeName: string,
  found: Evidence,
  state: TermState,
  live?: LiveNode,
): VolumeOnNode {
  const { caches, clock } = state;
  const { memo, users, attachments } = found;
  const { nodeName, uncertainCreate, uncertainDelete } = memo;
  const nowMs = clock.monotonic();
  const node = nodeStateOf(volumeName, memo, state, live);
  const object = attachmentOf(volumeName, memo, state);
  const attachment = object && phaseOf(object);
  const isThere = object !== undefined || node.isListed || memo.isHolder;
  const keptFor =
    users.length === 0 && isThere ? possibleUser(volumeName, nodeName, caches) : undefined;
  const isWanted = node.presence === 'managed' && users.some((user) => canAttach(user, caches));
  const { disableForceDetachOnTimeout, maxWaitForUnmountMs } = state.options;
  const overdueInMs = disableForceDetachOnTimeout
    ? Infinity
    : (memo.unwantedSinceMs ?? nowMs) + maxWaitForUnmountMs - nowMs;
  return {
    nodeName,
    node,
    demand: isWanted ? 'wanted' : users.length > 0 || keptFor ? 'kept' : 'none',
    hasRunningPod: users.some(({ pod }) => pod.status?.phase === 'Running'),
    attachment,
    isObsolete: attachment === 'pending' && !!object && hasFailedForGood(object, caches),
    hasForeignAttachment: attachments.some((other) => other !== object),
    isHolder: memo.isHolder ?? false,
    mayYetAppear: !!uncertainCreate && (!object || !!uncertainCreate.isRetried),
    mayYetVanish: !!uncertainDelete && uncertainDelete.uid === object?.metadata.uid,
    isOverdue: overdueInMs <= 0,
    overdueInMs,
    memo,
    users,
    keptFor,
    object,
  };
}

function nodeStateOf(volumeName: string, memo: Memo, state: TermState, live?: LiveNode): NodeState {
  const { nodeName: name, lastReport = UNSEEN_NODE } = memo;
  const node = live?.name === name ? live.node : state.caches.nodes.get({ name });
  const report = node ? stateOf(node, volumeName) : lastReport;
  return state.writer.mayBeListing(name, volumeName) ? { ...report, isListed: true } : report;
}

function attachmentOf(volumeName: string, memo: Memo, state: TermState): Attachment | undefined {
  const csi = csiIdentityOf(volumeName);
  if (!csi) return undefined;
  const name = (memo.attachmentName ??= attachmentName(csi, memo.nodeName));
  const attachment = state.caches.attachments.get({ name });
  // The hashed parts are joined with nothing between them, so another volume can have the same name.
  const isOurs =
    attachment?.spec.nodeName === memo.nodeName && attachment.spec.attacher === csi.driver;
  return isOurs ? attachment : undefined;
}

function phaseOf(attachment: Attachment): Placement['attachment'] {
  if (isTerminating(attachment)) return 'terminating';
  return attachment.status?.attached ? 'attached' : 'pending';
}

function hasFailedForGood({ spec, status }: Attachment, { persistentVolumes }: Caches): boolean {
  const name = spec.source.persistentVolumeName;
  return !!status?.attachError && !!name && !persistentVolumes.get({ name });
}

/** Whether we can attach the volume for this pod, given a node that we manage. */
export function canAttach({ volume, nodeName: name }: User, { csiNodes }: Caches): boolean {
  if (volume.problem) return false;
  return !volume.isInTreePortworx || hasMigratedPortworx(csiNodes.get({ name }));
}
