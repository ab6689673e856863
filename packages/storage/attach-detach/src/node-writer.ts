import { isOutcomeUnknown, type Api, type Lookup } from '@kcm/core';
import { differences, withRequests, type Entry, type Request } from './entries.js';
import { NodeView, type Node } from './views.js';
import { nodesByListedVolume } from './watches.js';

/** A write that may take effect for as long as the node stays at the version that it names. */
interface Flight {
  readonly resourceVersion: string;
  readonly entries: readonly Entry[];
  /** The volumes that it adds or removes. */
  readonly changed: readonly string[];
}

export interface Wakers {
  readonly wakeNode: (name: string) => void;
  readonly wakeVolume: (name: string) => void;
}

/** The only writer of `volumesAttached`. Volumes leave requests, and one write per node meets them all. */
export class NodeWriter {
  readonly #requests = new Map<string, Map<string, Request>>();
  readonly #flights = new Map<string, Flight>();

  constructor(
    private readonly nodes: Lookup<Node>,
    private readonly wakers: Wakers,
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
    return this.#requests.has(nodeName) || this.#flights.has(nodeName);
  }

  /** Whether a write that the cache does not show may list the volume. */
  mayBeListing(nodeName: string, volumeName: string): boolean {
    const flight = this.#flightTo(this.nodes.get({ name: nodeName }));
    return flight?.entries.some(({ name }) => name === volumeName) ?? false;
  }

  async reconcile(name: string, api: Pick<Api, 'patch'>): Promise<void> {
    const node = this.nodes.get({ name });
    // Only a change to the node rules out a write of unknown outcome, so it is sent until there is one.
    const doubted = this.#flightTo(node);
    if (!doubted) this.#land(name);
    const flight = node && (doubted ?? this.#nextFlight(node));
    if (!flight) return;
    this.#flights.set(name, flight);
    try {
      const status = { volumesAttached: flight.entries.length > 0 ? flight.entries : null };
      const options = { subresource: 'status', ifUnchanged: true };
      const { metadata } = await api.patch(NodeView, node, { status }, options);
      // Nothing comes of a dry run.
      if (metadata.resourceVersion === flight.resourceVersion) this.#flights.delete(name);
      else this.wakers.wakeNode(name);
    } catch (error) {
      if (!doubted && !isOutcomeUnknown(error)) this.#land(name);
      throw error;
    }
  }

  #nextFlight(node: Node): Flight | undefined {
    const { name, resourceVersion } = node.metadata;
    const requests = this.#requests.get(name);
    if (!requests) return undefined;
    const entries = withRequests(node, requests);
    const changed = differences(
      nodesByListedVolume(node),
      entries.map((entry) => entry.name),
    );
    return changed.length > 0 ? { resourceVersion, entries, changed } : undefined;
  }

  #flightTo(node: Node | undefined): Flight | undefined {
    const flight = node && this.#flights.get(node.metadata.name);
    return flight?.resourceVersion === node?.metadata.resourceVersion ? flight : undefined;
  }

  #land(nodeName: string): void {
    for (const name of this.#flights.get(nodeName)?.changed ?? []) this.wakers.wakeVolume(name);
    this.#flights.delete(nodeName);
  }

  #isMet(nodeName: string, volumeName: string, request: Request): boolean {
    const node = this.nodes.get({ name: nodeName });
    if (!node) return true;
    if (this.#flightTo(node)?.changed.includes(volumeName)) return false;
    const isListed = node.status?.volumesAttached?.some(({ name }) => name === volumeName) ?? false;
    return isListed === (request === 'list');
  }
}
