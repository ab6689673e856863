import { isTerminating, type Clock } from '@kcm/core';
import type { Memo, Memory } from './memory.js';
import { stateOf, UNSEEN_NODE, type NodeState } from './node-state.js';
import type { NodeWriter } from './node-writer.js';
import type { Settings } from './options.js';
import type { Placement, Rules } from './plan.js';
import { sourceOf, type Strays } from './strays.js';
import { hasMigratedPortworx, possibleUser, usersOf, type User } from './users.js';
import type { Attachment, Node, Pod } from './views.js';
import { attachmentName, csiIdentityOf, isDirect } from './volume.js';
import {
  attachmentsBySource,
  nodesByListedVolume,
  persistentVolumesByVolume,
  type Caches,
} from './watches.js';

/** Everything that is known during one term. */
export interface World {
  readonly caches: Caches;
  readonly options: Settings;
  readonly clock: Clock;
  readonly memory: Memory;
  readonly strays: Strays;
  readonly writer: NodeWriter;
}

/** A placement, and the objects that it was derived from. */
export interface Site extends Placement {
  readonly memo: Memo;
  readonly users: readonly User[];
  /** The pod for whose sake it is kept, though its claim cannot be followed. */
  readonly keptFor?: Pod;
  readonly object?: Attachment;
  /** Time left until it is overdue. Infinite if it never will be. */
  readonly overdueInMs: number;
}

export interface Survey {
  readonly volumeName: string;
  readonly sites: readonly Site[];
  readonly rules: Rules;
}

/** A node as it was just read, to use in place of the cached one. */
export interface LiveNode {
  readonly name: string;
  readonly node: Node | undefined;
}

interface Findings {
  readonly memo: Memo;
  readonly users: User[];
  /** Attachments whose source is this volume, whatever their names. */
  readonly attachments: Attachment[];
}

/** Finds every node that wants a volume or may have it. It only reads indexes, and never waits. */
export function survey(volumeName: string, world: World, live?: LiveNode): Survey {
  const { caches, options } = world;
  const findings = [...gather(volumeName, world).values()];
  // PersistentVolumes can disagree about one disk. Of those in play, the strictest counts.
  const isShared = findings.every(
    ({ users, attachments }) =>
      users.every(({ volume }) => volume.isShared) &&
      attachments.every((attachment) => sourceOf(attachment, caches)?.isShared),
  );
  return {
    volumeName,
    sites: findings.map((found) => siteOf(volumeName, found, world, live)),
    rules: { isDirect: isDirect(volumeName), isShared, verifies: !options.disableReconcileSync },
  };
}

function gather(volumeName: string, { caches, memory, strays }: World): Map<string, Findings> {
  const findings = new Map<string, Findings>();
  const on = (nodeName: string, memo: Memo = { nodeName }): Findings => {
    const found = findings.get(nodeName) ?? { memo, users: [], attachments: [] };
    findings.set(nodeName, found);
    return found;
  };
  for (const memo of memory.get(volumeName) ?? []) on(memo.nodeName, memo);
  for (const user of usersOf(volumeName, caches)) on(user.nodeName).users.push(user);
  for (const { metadata } of caches.nodes.by(nodesByListedVolume, volumeName)) on(metadata.name);
  if (!csiIdentityOf(volumeName)) return findings;
  const sources = caches.persistentVolumes
    .by(persistentVolumesByVolume, volumeName)
    .map(({ metadata }) => metadata.name);
  for (const source of [volumeName, ...sources]) {
    for (const attachment of caches.attachments.by(attachmentsBySource, source))
      on(attachment.spec.nodeName).attachments.push(attachment);
  }
  const mayAttach = [...findings.values()].some(
    ({ users, attachments }) => users.length > 0 && attachments.length === 0,
  );
  if (mayAttach) for (const { spec } of strays.search(volumeName)) on(spec.nodeName);
  return findings;
}

function siteOf(volumeName: string, found: Findings, world: World, live?: LiveNode): Site {
  const { caches, options, clock } = world;
  const { memo, users, attachments } = found;
  const { nodeName, createDoubt, deleteDoubt } = memo;
  const nowMs = clock.monotonic();
  const node = nodeStateOf(volumeName, memo, world, live);
  const object = attachmentOf(volumeName, memo, world);
  const attachment = object && phaseOf(object);
  const isThere = object !== undefined || node.isListed || memo.isHolder;
  const keptFor =
    users.length === 0 && isThere ? possibleUser(volumeName, nodeName, caches) : undefined;
  const isWanted = node.presence === 'managed' && users.some((user) => canAttach(user, caches));
  const overdueInMs = options.disableForceDetachOnTimeout
    ? Infinity
    : (memo.unwantedSinceMs ?? nowMs) + options.maxWaitForUnmountMs - nowMs;
  return {
    nodeName,
    node,
    demand: isWanted ? 'wanted' : users.length > 0 || keptFor ? 'kept' : 'none',
    hasRunningPod: users.some(({ pod }) => pod.status?.phase === 'Running'),
    attachment,
    hasForeignAttachment: attachments.some((other) => other !== object),
    isHolder: memo.isHolder ?? false,
    mayYetAppear: !!createDoubt && (!object || !!createDoubt.isRetried),
    mayYetVanish: !!deleteDoubt && deleteDoubt.uid === object?.metadata.uid,
    isOverdue: overdueInMs <= 0,
    overdueInMs,
    memo,
    users,
    keptFor,
    object,
  };
}

function nodeStateOf(volumeName: string, memo: Memo, world: World, live?: LiveNode): NodeState {
  const { nodeName: name, lastReport = UNSEEN_NODE } = memo;
  const node = live?.name === name ? live.node : world.caches.nodes.get({ name });
  const state = node ? stateOf(node, volumeName) : lastReport;
  return world.writer.mayBeListing(name, volumeName) ? { ...state, isListed: true } : state;
}

function attachmentOf(volumeName: string, memo: Memo, world: World): Attachment | undefined {
  const csi = csiIdentityOf(volumeName);
  if (!csi) return undefined;
  const name = (memo.attachmentName ??= attachmentName(csi, memo.nodeName));
  const attachment = world.caches.attachments.get({ name });
  // The hashed parts are joined with nothing between them, so another volume can have the same name.
  const isOurs =
    attachment?.spec.nodeName === memo.nodeName && attachment.spec.attacher === csi.driver;
  return isOurs ? attachment : undefined;
}

function phaseOf(attachment: Attachment): Placement['attachment'] {
  if (isTerminating(attachment)) return 'terminating';
  return attachment.status?.attached ? 'attached' : 'pending';
}

/** Whether we can attach the volume for this pod, given a node that we manage. */
export function canAttach({ volume, nodeName: name }: User, { csiNodes }: Caches): boolean {
  if (volume.problem) return false;
  return !volume.isInTreePortworx || hasMigratedPortworx(csiNodes.get({ name }));
}
