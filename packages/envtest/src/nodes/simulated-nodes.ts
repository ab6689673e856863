import { Nodes, timestamp, type Cache, type Client, type Controller, type Node } from '@kcm/core';
import { nodeController } from './controller.js';
import { Holds, type PodFilter, type Step } from './holds.js';
import { nodeObject, readyCondition, type NodeOptions } from './node-object.js';
import type { SimulatedNode } from './views.js';

/**
 * Nodes that bind pods, start them, make them ready and finish their deletion, without running
 * anything. They leave alone any status that a test sets afterwards, and any Node that a test
 * creates by itself.
 */
export class SimulatedNodes {
  readonly #names = new Set<string>();
  readonly #holds = new Holds();
  #cache?: Cache<SimulatedNode>;
  #started?: Promise<unknown>;
  #added = 0;

  /** @internal */
  constructor(
    private readonly client: Client,
    private readonly run: (controller: Controller) => Promise<unknown>,
    private readonly binds: boolean,
  ) {}

  /** In the order of their adding. `startCluster` names its own `node-1`, `node-2` and so on. */
  get names(): string[] {
    return [...this.#names];
  }

  async add(name: string, options: NodeOptions = {}): Promise<Node> {
    const draft = nodeObject(name, options, { serial: this.#added++, time: timestamp(Date.now()) });
    const isNew = !this.#names.has(name);
    // Before it exists, so that the event of its creation finds it ours.
    this.#names.add(name);
    try {
      await (this.#started ??= this.#start());
      return await this.#seen(await this.client.create(Nodes, draft));
    } catch (error) {
      if (isNew) this.#names.delete(name);
      throw error;
    }
  }

  /** Deletes the Node. Its pods stay, as they do when a machine vanishes. */
  async remove(name: string): Promise<void> {
    this.#require(name);
    this.#names.delete(name);
    await this.client.delete(Nodes, { name });
  }

  /** A node that is not ready does nothing at all: its pods neither start nor finish deletion. */
  async setReady(name: string, ready: boolean): Promise<Node> {
    this.#require(name);
    const status = { conditions: [readyCondition(ready, timestamp(Date.now()))] };
    const how = { type: 'strategic', subresource: 'status' } as const;
    return this.#seen(await this.client.patch(Nodes, { name }, { status }, how));
  }

  /** Keeps matching pods from taking a step until the returned function is called. */
  hold(step: Step, filter: PodFilter = {}): () => void {
    return this.#holds.add(step, filter);
  }

  /** Asks the filters of all holds again. Call it when one's answer depends on more than the pod. */
  recheck(): void {
    this.#holds.recheck();
  }

  #start(): Promise<unknown> {
    const onStart = (cache: Cache<SimulatedNode>): void => {
      this.#cache = cache;
    };
    return this.run(
      nodeController({ names: this.#names, holds: this.#holds, binds: this.binds, onStart }),
    );
  }

  /** So that a pod made next cannot meet the node's earlier state. */
  async #seen(node: Node): Promise<Node> {
    await this.#cache?.reach(node.metadata.resourceVersion);
    return node;
  }

  #require(name: string): void {
    if (!this.#names.has(name)) throw new Error(`there is no simulated node named ${name}`);
  }
}
