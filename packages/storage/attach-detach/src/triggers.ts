import { byNode, keyOf, on, type Trigger } from '@kcm/core';
import { claimKeyOf } from '@kcm/volume-sources';
import { mayHaveDisks, resolve } from './demand/pod-volumes.js';
import { hasMigratedPortworx, needsAttaching } from './demand/users.js';
import { csiIdentityOf, pluginOf } from './demand/volume.js';
import { differences } from './nodes/entries.js';
import { afterDeletion, healthOf, isManaged, stateOf } from './nodes/node-state.js';
import type { Wakers } from './nodes/node-writer.js';
import { memoOf } from './placement/memory.js';
import { allowForLateDelete } from './placement/previous-leader.js';
import type { TermState } from './placement/volume-state.js';
import type { Attachment, Node, Pod } from './views.js';
import {
  attachmentsBySource,
  nodesByListedVolume,
  persistentVolumesByVolume,
  podsByClaim,
  podsByNode,
} from './watches.js';

/** The changes to what pods need. The pods that are there at the start are reached through their nodes. */
export function demandTriggers(state: TermState): Trigger[] {
  const { pods, claims, persistentVolumes, attachments, drivers, csiNodes } = state.caches;
  // A volume may have been kept for the sake of a claim that could not be followed.
  const onNodesUsing = (claimKey = ''): string[] =>
    [...new Set(pods.by(podsByClaim, claimKey).flatMap(byNode))].flatMap((name) =>
      attachedTo(name, state),
    );
  return [
    on(pods, { atStart: false, keys: (pod) => affectedBy(pod, state) }),
    on(claims, {
      atStart: false,
      keys({ metadata, spec }) {
        const bound = persistentVolumes.get({ name: spec?.volumeName ?? '' });
        const own = bound ? persistentVolumesByVolume(bound) : [];
        return [...own, ...onNodesUsing(keyOf(metadata))];
      },
    }),
    on(persistentVolumes, {
      atStart: false,
      keys: (volume) => [
        ...attachments
          .by(attachmentsBySource, volume.metadata.name)
          .flatMap((attachment) => state.unknownAttachments.review(attachment)),
        ...persistentVolumesByVolume(volume),
        ...onNodesUsing(claimKeyOf(volume)),
      ],
    }),
    // A driver's `attachRequired` cannot be edited, so this walk is as rare as installing a driver.
    on(drivers, {
      atStart: false,
      when: (current, previous) => needsAttaching(current) !== needsAttaching(previous),
      keys: ({ metadata }) =>
        neededBy(pods.list(), state).filter((one) => csiIdentityOf(one)?.driver === metadata.name),
    }),
    on(csiNodes, {
      atStart: false,
      when: (current, previous) => hasMigratedPortworx(current) !== hasMigratedPortworx(previous),
      keys: ({ metadata }) => neededBy(pods.by(podsByNode, metadata.name), state),
    }),
  ];
}

/**
 * Follows what is attached where. These changes leave something to remember, so they are no mere
 * triggers. Resolves when every volume that is wanted, attached or listed has been woken once.
 */
export async function followAttachments(state: TermState, wakers: Wakers): Promise<void> {
  const { caches, unknownAttachments, writer } = state;
  let isStarting = true;
  await Promise.all([
    caches.attachments.follow((current, previous) => {
      const attachment = (current ?? previous) as Attachment;
      for (const name of unknownAttachments.review(attachment)) wakers.wakeVolume(name);
      if (!previous && isStarting) allowForLateDelete(attachment, state);
    }),
    caches.nodes.follow((current, previous) => {
      const node = (current ?? previous) as Node;
      if (!current) keepLastReport(node, state);
      if (writer.hasWork(node.metadata.name)) wakers.wakeNode(node.metadata.name);
      for (const name of changedOn(node, current, previous, state)) wakers.wakeVolume(name);
    }),
  ]);
  isStarting = false;
}

function affectedBy(pod: Pod, state: TermState): string[] {
  const nodeName = pod.spec?.nodeName;
  if (!nodeName || !mayHaveDisks(pod)) return [];
  const { volumes, unresolved } = resolve(pod, state.caches);
  const mayKeepAny = unresolved.length > 0 || volumes.some(({ isUnnamed }) => isUnnamed);
  return [...volumes.map(({ name }) => name), ...(mayKeepAny ? attachedTo(nodeName, state) : [])];
}

function changedOn(
  node: Node,
  current: Node | undefined,
  previous: Node | undefined,
  state: TermState,
): string[] {
  const { name } = node.metadata;
  const changed = [nodesByListedVolume, ({ status }: Node) => status?.volumesInUse]
    .flatMap((read) => differences(current && read(current), previous && read(previous)))
    .filter(pluginOf);
  const standing = (one?: Node): unknown => one && `${healthOf(one)} ${isManaged(one)}`;
  if (standing(current) === standing(previous)) return changed;
  // A node that returns has lost its entries, and only we know which volumes it had.
  const remembered = previous
    ? []
    : [...state.memory].filter(([, memos]) => memos.some(({ nodeName }) => nodeName === name));
  return [
    ...remembered.map(([volumeName]) => volumeName),
    ...changed,
    ...attachedTo(name, state),
    ...(node.status?.volumesInUse ?? []).filter(pluginOf),
    ...neededBy(state.caches.pods.by(podsByNode, name), state),
  ];
}

/** The record of what a node has mounted goes with it, but the machine may run on. */
function keepLastReport(node: Node, state: TermState): void {
  for (const volumeName of attachedTo(node.metadata.name, state, node)) {
    const report = stateOf(node, volumeName);
    const memo = memoOf(state.memory, volumeName, node.metadata.name);
    memo.lastReport = afterDeletion(report);
    memo.isHolder ||= report.isListed;
  }
}

function attachedTo(
  name: string,
  { caches, unknownAttachments }: TermState,
  node = caches.nodes.get({ name }),
): string[] {
  return [
    ...caches.attachments.by(byNode, name).flatMap((one) => unknownAttachments.volumesOf(one)),
    ...(node ? nodesByListedVolume(node).filter(pluginOf) : []),
  ];
}

function neededBy(pods: readonly Pod[], { caches }: TermState): string[] {
  return pods
    .filter(mayHaveDisks)
    .flatMap((pod) => resolve(pod, caches).volumes.map(({ name }) => name));
}
