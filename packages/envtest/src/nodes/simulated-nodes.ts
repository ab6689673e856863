import {
  conditionOf,
  isAbsent,
  isFinished,
  isReady,
  keyOf,
  Nodes,
  Pods,
  timestamp,
  type Cache,
  type Client,
  type Controller,
  type Node,
  type ObjectName,
} from '@kcm/core';
import { Behaviours, checked, type Behaviour, type ExitCodes } from './behaviours.js';
import { nodeController } from './controller.js';
import { exitedStatus } from './ended-status.js';
import { Heartbeat } from './heartbeats.js';
import { Holds, type PodFilter, type Step } from './holds.js';
import {
  nodeObject,
  readyCondition,
  reportedConditions,
  type NodeOptions,
  type NodeReport,
} from './node-object.js';
import { areGatesOpen } from './pod-status.js';
import { podView, type SimulatedNode } from './views.js';

const STATUS = { type: 'strategic', subresource: 'status' } as const;

/**
 * Nodes that bind pods, start them, make them ready and finish their deletion, without running
 * anything. They leave alone any status that a test sets afterwards, and any Node that a test
 * creates by itself.
 */
export class SimulatedNodes {
  readonly #names = new Set<string>();
  readonly #holds = new Holds();
  readonly #behaviours = new Behaviours();
  readonly #silent = new Set<string>();
  readonly #heartbeats = new Map<string, Heartbeat>();
  /** What each node holds to be true of itself, by type of condition. */
  readonly #reports = new Map<string, Map<string, NodeReport>>();
  #cache?: Cache<SimulatedNode>;
  #started?: Promise<unknown>;
  #added = 0;

  /** @internal */
  constructor(
    private readonly client: Client,
    private readonly run: (controller: Controller) => Promise<unknown>,
    private readonly binds: boolean,
    private readonly kubeletPort?: number,
  ) {}

  /** In the order of their adding. `startCluster` names its own `node-1`, `node-2` and so on. */
  get names(): string[] {
    return [...this.#names];
  }

  async add(name: string, options: NodeOptions = {}): Promise<Node> {
    const { ready = true, heartbeatMs = 10_000 } = options;
    if (!(heartbeatMs >= 0 && heartbeatMs < 2 ** 31)) {
      throw new TypeError(`heartbeatMs must be a number of milliseconds, not ${heartbeatMs}`);
    }
    const draft = nodeObject(name, options, {
      serial: this.#added++,
      time: timestamp(Date.now()),
      kubeletPort: this.kubeletPort,
    });
    const isNew = !this.#names.has(name);
    // Before it exists, so that the event of its creation finds it ours.
    this.#names.add(name);
    try {
      await (this.#started ??= this.#start());
      const node = await this.client.create(Nodes, draft);
      await this.#forget(name);
      this.#reports.set(name, new Map([['Ready', readyCondition(ready, '')]]));
      if (heartbeatMs > 0) {
        const heartbeat = new Heartbeat(this.client, node, heartbeatMs, () => this.#recover(name));
        this.#heartbeats.set(name, heartbeat);
        await heartbeat.start();
      }
      return await this.#seen(node);
    } catch (error) {
      if (isNew) this.#names.delete(name);
      throw error;
    }
  }

  /** Deletes the Node. Its pods stay, as they do when a machine vanishes. */
  async remove(name: string): Promise<void> {
    this.#require(name);
    this.#names.delete(name);
    await this.#forget(name);
    await this.client.delete(Nodes, { name });
  }

  /** A node that is not ready does nothing at all: its pods neither start nor finish deletion. */
  async setReady(name: string, ready: boolean): Promise<Node> {
    this.#require(name);
    const condition = readyCondition(ready, timestamp(Date.now()));
    this.#reports.get(name)?.set('Ready', condition);
    const status = { conditions: [condition] };
    return this.#seen(await this.client.patch(Nodes, { name }, { status }, STATUS));
  }

  /** Has the node report a condition, such as `DiskPressure`, until it reports otherwise. */
  async report(name: string, condition: NodeReport): Promise<Node> {
    this.#require(name);
    this.#reports.get(name)?.set(condition.type, condition);
    return this.#postStatus(name);
  }

  /** The node stops renewing its Lease and tending its pods, and tells nobody. */
  async silence(name: string): Promise<void> {
    this.#require(name);
    this.#silent.add(name);
    await this.#heartbeats.get(name)?.stop();
  }

  /** The node renews its Lease, and reports its conditions and its pods' readiness afresh. */
  async resume(name: string): Promise<Node> {
    this.#require(name);
    await this.#heartbeats.get(name)?.start();
    const node = await this.#postStatus(name);
    if (isReady(node)) await this.#restoreReadiness(name);
    this.#silent.delete(name);
    this.#behaviours.wake?.();
    return node;
  }

  /** Has matching pods, running ones too, exit, crash or not start, until the result is called. */
  behave(behaviour: Behaviour, filter: PodFilter = {}): () => void {
    return this.#behaviours.add(behaviour, filter);
  }

  /** Has a running pod's containers exit once, now. Its restart policy says what follows. */
  async exit(at: ObjectName, exitCode: ExitCodes = 0): Promise<void> {
    checked({ exitCode });
    const pod = await this.client.get(podView, at);
    if (!pod?.status?.startTime || isFinished(pod)) {
      throw new Error(`the pod ${keyOf(at)} is not running`);
    }
    const isFinal = Boolean(pod.metadata.deletionTimestamp);
    const status = exitedStatus(pod, { exitCode, isFinal }, timestamp(Date.now()));
    await this.client.patch(Pods, pod.metadata, { status }, STATUS);
  }

  /** @internal */
  async stop(): Promise<void> {
    await Promise.all(this.names.map((name) => this.#forget(name)));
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
      nodeController({
        names: this.#names,
        silent: this.#silent,
        holds: this.#holds,
        behaviours: this.#behaviours,
        binds: this.binds,
        onStart,
      }),
    );
  }

  async #forget(name: string): Promise<void> {
    const heartbeat = this.#heartbeats.get(name);
    for (const memo of [this.#heartbeats, this.#reports, this.#silent]) memo.delete(name);
    await heartbeat?.stop();
  }

  async #postStatus(name: string): Promise<Node> {
    const [node, reports] = [await this.client.get(Nodes, { name }), this.#reports.get(name)];
    if (!node || !reports) throw new Error(`the Node ${name} has been deleted`);
    const status = { conditions: reportedConditions(node, reports, timestamp(Date.now())) };
    return this.#seen(await this.client.patch(Nodes, { name }, { status }, STATUS));
  }

  /** Undoes what the node lifecycle controller made of missed heartbeats. */
  async #recover(name: string): Promise<void> {
    const node = await this.client.get(Nodes, { name });
    if (!node || conditionOf(node, 'Ready')?.reason !== 'NodeStatusUnknown') return;
    if (isReady(await this.#postStatus(name))) await this.#restoreReadiness(name);
  }

  async #restoreReadiness(name: string): Promise<void> {
    const { items } = await this.client.list(podView, { fieldSelector: `spec.nodeName=${name}` });
    const ready = { type: 'Ready', status: 'True', reason: null, message: null };
    const status = { conditions: [{ ...ready, lastTransitionTime: timestamp(Date.now()) }] };
    for (const pod of items) {
      const isWell = conditionOf(pod, 'ContainersReady')?.status === 'True' && areGatesOpen(pod);
      if (!isWell || isReady(pod) || pod.status?.phase !== 'Running') continue;
      await this.client.patch(Pods, pod.metadata, { status }, STATUS).catch((error: unknown) => {
        if (!isAbsent(error, pod.metadata.name)) throw error;
      });
    }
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
