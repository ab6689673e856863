import { byNode, keyOf } from '@kcm/core';
import { differences } from './entries.js';
import { inheritDoubt } from './inherited-doubts.js';
import { memoOf } from './memory.js';
import { afterDeletion, healthOf, isManaged, stateOf } from './node-state.js';
import type { Wakers } from './node-writer.js';
import { claimKeyOf, mayHaveDisks, resolve } from './pod-volumes.js';
import type { World } from './survey.js';
import { hasMigratedPortworx, needsAttaching } from './users.js';
import type { Attachment, Node, PersistentVolume, Pod } from './views.js';
import { csiIdentityOf, pluginOf } from './volume.js';
import {
  attachmentsBySource,
  nodesByListedVolume,
  persistentVolumesByVolume,
  podsByClaim,
  podsByNode,
} from './watches.js';

/** Turns each change into the volumes that it concerns. */
export class Triggers {
  constructor(
    private readonly world: World,
    private readonly wakers: Wakers,
  ) {}

  /** Resolves when every volume that is wanted, attached or listed has been woken once. */
  async start(): Promise<void> {
    const { pods, nodes, claims, persistentVolumes, attachments, drivers, csiNodes } =
      this.world.caches;
    // The pods that are there already are reached through their nodes.
    pods.onChange((current, previous) => {
      // A pod's volumes never change, so either version will do.
      const pod = current ?? previous;
      if (pod && mayHaveDisks(pod)) this.#onPod(pod);
    });
    claims.onChange((current, previous) => {
      const claim = current ?? previous;
      if (claim) this.#onClaim(keyOf(claim.metadata));
    });
    persistentVolumes.onChange((...versions) => {
      for (const version of versions) if (version) this.#onPersistentVolume(version);
    });
    drivers.onChange((current, previous) => {
      if (needsAttaching(current) !== needsAttaching(previous))
        this.#onDriver((current ?? previous)?.metadata.name);
    });
    csiNodes.onChange((current, previous) => {
      if (hasMigratedPortworx(current) !== hasMigratedPortworx(previous))
        this.#wakePodsOn((current ?? previous)?.metadata.name ?? '');
    });
    let isStarting = true;
    await Promise.all([
      attachments.follow((current, previous) => {
        const attachment = current ?? previous;
        if (attachment) this.#onAttachment(attachment);
        if (current && !previous && isStarting) inheritDoubt(current, this.world);
      }),
      nodes.follow((current, previous) => {
        this.#onNode(current, previous);
      }),
    ]);
    isStarting = false;
  }

  #onPod(pod: Pod): void {
    const nodeName = pod.spec?.nodeName;
    if (!nodeName) return;
    const { volumes, looseEnds } = resolve(pod, this.world.caches);
    this.#wake(volumes.map(({ name }) => name));
    // Any volume on the node may have been kept for the sake of one that cannot be followed.
    if (looseEnds.length > 0 || volumes.some(({ isUnnamed }) => isUnnamed))
      this.#wake(this.#attachedTo(nodeName));
  }

  #onClaim(key: string): void {
    const pods = this.world.caches.pods.by(podsByClaim, key);
    for (const pod of pods) this.#onPod(pod);
    for (const nodeName of new Set(pods.flatMap(byNode))) this.#wake(this.#attachedTo(nodeName));
  }

  #onPersistentVolume(persistentVolume: PersistentVolume): void {
    const { attachments } = this.world.caches;
    for (const attachment of attachments.by(attachmentsBySource, persistentVolume.metadata.name))
      this.#onAttachment(attachment);
    this.#wake(persistentVolumesByVolume(persistentVolume));
    this.#onClaim(claimKeyOf(persistentVolume) ?? '');
  }

  #onAttachment(attachment: Attachment): void {
    const { strays } = this.world;
    this.#wake(strays.volumesOf(attachment));
    strays.review(attachment.metadata.name);
  }

  /** A driver's `attachRequired` cannot be edited, so this walk is as rare as installing a driver. */
  #onDriver(driver: string | undefined): void {
    const { caches } = this.world;
    const names = caches.pods
      .list()
      .filter(mayHaveDisks)
      .flatMap((pod) => resolve(pod, caches).volumes.map(({ name }) => name));
    this.#wake(names.filter((name) => csiIdentityOf(name)?.driver === driver));
  }

  #onNode(current: Node | undefined, previous: Node | undefined): void {
    const node = current ?? previous;
    if (!node) return;
    const { name } = node.metadata;
    if (!current) this.#keepLastReport(node);
    if (!previous) this.#wakeRemembered(name);
    if (this.world.writer.hasWork(name)) this.wakers.wakeNode(name);
    const isAlike =
      current &&
      previous &&
      isManaged(current) === isManaged(previous) &&
      healthOf(current) === healthOf(previous);
    const changed = [nodesByListedVolume, inUseOn].flatMap((read) =>
      differences(current && read(current), previous && read(previous)),
    );
    this.#wake(changed.filter(pluginOf));
    if (isAlike) return;
    this.#wake([...this.#attachedTo(name), ...inUseOn(node).filter(pluginOf)]);
    this.#wakePodsOn(name);
  }

  /** The record of what a node has mounted goes with it, but the machine may run on. */
  #keepLastReport(node: Node): void {
    const { name } = node.metadata;
    for (const volumeName of this.#attachedTo(name, node)) {
      const state = stateOf(node, volumeName);
      const memo = memoOf(this.world.memory, volumeName, name);
      memo.lastReport = afterDeletion(state);
      memo.isHolder ||= state.isListed;
    }
  }

  /** A node that returns has lost its entries, and only we know which volumes it had. */
  #wakeRemembered(nodeName: string): void {
    for (const [volumeName, memos] of this.world.memory) {
      if (memos.some((memo) => memo.nodeName === nodeName)) this.wakers.wakeVolume(volumeName);
    }
  }

  #attachedTo(name: string, node = this.world.caches.nodes.get({ name })): string[] {
    const { caches, strays } = this.world;
    return [
      ...caches.attachments.by(byNode, name).flatMap((attachment) => strays.volumesOf(attachment)),
      ...(node ? nodesByListedVolume(node).filter(pluginOf) : []),
    ];
  }

  #wakePodsOn(nodeName: string): void {
    const { caches } = this.world;
    for (const pod of caches.pods.by(podsByNode, nodeName))
      this.#wake(resolve(pod, caches).volumes.map(({ name }) => name));
  }

  #wake(volumeNames: readonly string[]): void {
    for (const name of volumeNames) this.wakers.wakeVolume(name);
  }
}

function inUseOn({ status }: Node): readonly string[] {
  return status?.volumesInUse ?? [];
}
