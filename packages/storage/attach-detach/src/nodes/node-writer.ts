import { ApiError, isOutcomeUnknown, type Api, type Clock, type Lookup } from '@kcm/core';
import { uncertainAfter } from '../placement/uncertain-writes.js';
import { NodeView, type Node } from '../views.js';
import { nodesByListedVolume } from '../watches.js';
import { differences, testsFor, withRequests, type Entry, type Request } from './entries.js';
import { stateOf } from './node-state.js';

/** A write that the cache may not show yet. */
interface PendingWrite {
  /** The version of the node that it applies to. Without one, it applies while its tests hold. */
  readonly resourceVersion?: string;
  readonly entries: readonly Entry[];
  /** The volumes that it adds or removes. */
  readonly changed: ReadonlySet<string>;
}

export interface Wakers {
  readonly wakeNode: (name: string, delayMs?: number) => void;
  readonly wakeVolume: (name: string) => void;
}

const STATUS = { subresource: 'status' };

/**
 * The only writer of `volumesAttached`. Volumes leave requests, and one write per node meets them all.
 * A write names the node's version, so that any change to the node rules out one that got no answer.
 * After a conflict it tests only the fields that it needs, since the node may never stop changing.
 */
export class NodeWriter {
  readonly #requests = new Map<string, Map<string, Request>>();
  readonly #pending = new Map<string, PendingWrite>();
  readonly #conflicted = new Set<string>();
  /** By node, the volumes that writes with tests and no answer may still list. */
  readonly #uncertain = new Map<string, { untilMs: number; added: ReadonlySet<string> }>();

  constructor(
    private readonly nodes: Lookup<Node>,
    private readonly wakers: Wakers,
    private readonly clock: Clock,
  ) {}

  /** Replaces the volume's earlier request to this node. */
  ask(nodeName: string, volumeName: string, request: Request | undefined): void {
    const requests = this.#requests.get(nodeName) ?? new Map<string, Request>();
    if (!request || this.#isMet(nodeName, volumeName, request)) {
      requests.delete(volumeName);
      if (requests.size === 0) this.#requests.delete(nodeName);
    } else if (requests.get(volumeName) !== request) {
      this.#requests.set(nodeName, requests.set(volumeName, request));
      this.wakers.wakeNode(nodeName);
    }
  }

  hasWork(nodeName: string): boolean {
    return this.#requests.has(nodeName) || this.#pending.has(nodeName);
  }

  /** Whether a write that the cache does not show may list the volume, or may have. */
  mayBeListing(name: string, volumeName: string): boolean {
    if (this.#uncertain.get(name)?.added.has(volumeName)) return true;
    const entries = this.#pendingOn(this.nodes.get({ name }))?.entries;
    return entries?.some((entry) => entry.name === volumeName) ?? false;
  }

  async reconcile(name: string, api: Pick<Api, 'get' | 'patch' | 'jsonPatch'>): Promise<void> {
    this.#expireUncertain(name);
    const node = this.nodes.get({ name });
    const last = this.#pendingOn(node);
    // One that got no answer is sent until the node changes.
    const repeated = last?.resourceVersion ? last : undefined;
    if (!repeated) this.#settle(name);
    const hasConflicted = this.#conflicted.delete(name);
    const write = node && (repeated ?? this.#nextWrite(node, hasConflicted));
    if (!write) return;
    this.#pending.set(name, write);
    try {
      const { metadata } = await send(node, write, api);
      // An answer with the same version has changed nothing, as in a dry run.
      if (metadata.resourceVersion === node.metadata.resourceVersion) this.#pending.delete(name);
      else this.wakers.wakeNode(name);
    } catch (error) {
      if (error instanceof ApiError && error.code === 409) this.#conflicted.add(name);
      if (isOutcomeUnknown(error)) this.#noteUncertain(name, write, error);
      else if (!repeated) this.#settle(name);
      throw error;
    }
  }

  #nextWrite(node: Node, hasConflicted: boolean): PendingWrite | undefined {
    const requests = this.#requests.get(node.metadata.name);
    if (!requests) return undefined;
    const entries = withRequests(node, requests);
    const names = entries.map(({ name }) => name);
    const changed = new Set(differences(nodesByListedVolume(node), names));
    const resourceVersion = hasConflicted ? undefined : node.metadata.resourceVersion;
    return changed.size > 0 ? { resourceVersion, entries, changed } : undefined;
  }

  #pendingOn(node: Node | undefined): PendingWrite | undefined {
    const write = node && this.#pending.get(node.metadata.name);
    const version = node?.metadata.resourceVersion;
    return (write?.resourceVersion ?? version) === version ? write : undefined;
  }

  #settle(nodeName: string): void {
    for (const name of this.#pending.get(nodeName)?.changed ?? []) this.wakers.wakeVolume(name);
    this.#pending.delete(nodeName);
  }

  #noteUncertain(nodeName: string, write: PendingWrite, error: unknown): void {
    if (write.resourceVersion) return;
    const earlier = this.#uncertain.get(nodeName);
    const names = write.entries.map(({ name }) => name).filter((name) => write.changed.has(name));
    const added = new Set([...(earlier?.added ?? []), ...names]);
    const { untilMs } = uncertainAfter(error, this.clock.monotonic(), earlier);
    this.#uncertain.set(nodeName, { untilMs, added });
  }

  #expireUncertain(nodeName: string): void {
    const { untilMs = 0, added = [] } = this.#uncertain.get(nodeName) ?? {};
    const leftMs = untilMs - this.clock.monotonic();
    if (leftMs > 0) this.wakers.wakeNode(nodeName, leftMs);
    else if (this.#uncertain.delete(nodeName)) for (const one of added) this.wakers.wakeVolume(one);
  }

  #isMet(name: string, volumeName: string, request: Request): boolean {
    const node = this.nodes.get({ name });
    if (!node) return true;
    if (this.#pendingOn(node)?.changed.has(volumeName)) return false;
    return stateOf(node, volumeName).isListed === (request === 'list');
  }
}

async function send(
  node: Node,
  { resourceVersion, entries, changed }: PendingWrite,
  api: Pick<Api, 'get' | 'patch' | 'jsonPatch'>,
): Promise<Node> {
  const value = entries.length > 0 ? entries : null;
  if (resourceVersion) {
    const status = { volumesAttached: value };
    return api.patch(NodeView, node, { status }, { ...STATUS, ifUnchanged: true });
  }
  const write = { op: 'add', path: '/status/volumesAttached', value } as const;
  return api.jsonPatch(NodeView, node, [...(await testsFor(node, changed, api)), write], STATUS);
}
