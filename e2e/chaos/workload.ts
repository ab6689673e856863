import { setTimeout as sleep } from 'node:timers/promises';
import {
  ConfigMaps,
  Deployments,
  isReady,
  isTerminating,
  messageOf,
  Namespaces,
  Pods,
  Secrets,
  Services,
  type KubeObject,
  type View,
} from '@kcm/core';
import { eventually, LOAD_ANNOTATION, type Cluster, type SimulatedStorage } from '@kcm/envtest';
import { autoscalerOf, deploymentOf, referenceTo, serviceOf, type App } from './manifests.js';
import type { Random } from './random.js';
import type { Timeline } from './timeline.js';

/** It is only ever rolled, so nothing but a controller can take it below its minimum. */
export const STEADY = 'steady';
/** Only faults scale it, when they need pods to be made. */
export const BURST = 'burst';

const namespace = 'chaos';
const POLICIES = ['Background', 'Foreground', 'Orphan'] as const;
const FAMILIES_KEPT = 3;
const ROLLING = { version: 0, port: 8080, maxSurge: 1, maxUnavailable: 0 };

/** What the users of a busy cluster do. Names come and go, but the population stays the same size. */
export class Workload {
  /** The uids that users deleted. Any other deletion is a controller's. */
  readonly deleted = new Set<string>();
  readonly #steady: App = { ...ROLLING, name: STEADY, replicas: 4, maxUnavailable: 1 };
  readonly #scaled: App = { ...ROLLING, name: 'scaled' };
  readonly #database: App = { ...ROLLING, name: 'database', replicas: 1, node: 'node-1' };
  readonly #burst: App = { ...ROLLING, name: BURST, replicas: 0 };
  readonly #apps: App[] = [];
  readonly #families: { owner: KubeObject; dependent: KubeObject }[] = [];
  readonly #orphans: KubeObject[] = [];
  #tenant?: string;
  #serial = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly storage: SimulatedStorage,
    private readonly random: Random,
    private readonly timeline: Timeline,
  ) {}

  async populate(): Promise<void> {
    await this.cluster.client.create(Namespaces, { metadata: { name: namespace } });
    await this.storage.provision({ namespace, name: this.#database.name });
    this.#apps.push(this.#newApp(), this.#newApp());
    for (const app of [this.#steady, this.#scaled, this.#database, this.#burst, ...this.#apps]) {
      await this.#apply(app);
    }
    await this.#load(1);
    await this.cluster.apply(autoscalerOf(this.#scaled), { namespace });
  }

  /** Takes steps until `signal` aborts, and resolves to their number. */
  async churn(pauseMs: number, signal: AbortSignal): Promise<number> {
    const { random } = this;
    const app = () => random.pick(this.#apps);
    const steps = random.deal([
      () => this.#change(this.#steady, { version: random.between(0, 3) }),
      () => this.#change(this.#steady, { port: random.between(8080, 8089) }),
      () => this.#change(app(), { version: random.between(0, 3) }),
      () => this.#change(app(), { replicas: random.between(0, 5) }),
      () => this.#replace(random.between(0, this.#apps.length - 1), random.pick(POLICIES)),
      () => this.#disturb(app(), (pod) => this.#delete(Pods, pod)),
      () => this.#disturb(app(), (pod) => this.#flap(pod)),
      () => this.#moveVolume(random.pick(this.cluster.nodes.names)),
      () => this.#load(random.between(1, 4)),
      () => this.addFamily(),
      () => this.#retireFamilies(random.pick(POLICIES)),
      () => this.#replaceTenant(),
    ]);
    let taken = 0;
    for (; !signal.aborted; taken++) {
      await this.attempt(steps.next().value);
      await sleep(pauseMs);
    }
    return taken;
  }

  /** A step may find the apiserver down. The checks go by what was stored, so that does no harm. */
  async attempt(step: () => Promise<unknown>): Promise<void> {
    await step().catch((error: unknown) => this.#note(`that failed: ${messageOf(error)}`));
  }

  /** Five pods are made in three batches, so a fault can strike between them. */
  burst(replicas: 0 | 5): Promise<void> {
    return this.#change(this.#burst, { replicas });
  }

  /** Makes a Secret and at once a ConfigMap that it owns. */
  async addFamily(): Promise<void> {
    const { client } = this.cluster;
    const metadata = { namespace, name: `family-${this.#serial++}` };
    this.#note(`make ${metadata.name}`);
    const owner = await client.create(Secrets, { metadata });
    const dependent = await client.create(ConfigMaps, {
      metadata: { ...metadata, ownerReferences: [referenceTo(owner)] },
    });
    this.#families.push({ owner, dependent });
  }

  async #retireFamilies(policy: (typeof POLICIES)[number]): Promise<void> {
    for (const orphan of this.#orphans.splice(0)) await this.#delete(ConfigMaps, orphan);
    // The newest go, since a lagging cache may not have heard of their dependents.
    for (const { owner, dependent } of this.#families.splice(FAMILIES_KEPT)) {
      await this.#delete(Secrets, owner, policy);
      if (policy === 'Orphan') this.#orphans.push(dependent);
    }
  }

  #newApp(): App {
    const maxSurge = this.random.between(0, 2);
    const maxUnavailable = this.random.between(maxSurge === 0 ? 1 : 0, 2);
    return { ...ROLLING, name: `app-${this.#serial++}`, replicas: 3, maxSurge, maxUnavailable };
  }

  /** An app deleted with orphaning keeps its name, and adopts its ReplicaSets at its next change. */
  async #replace(index: number, policy: (typeof POLICIES)[number]): Promise<void> {
    const { client } = this.cluster;
    const [old, next] = [this.#apps[index]!, this.#newApp()];
    const at = { namespace, name: old.name };
    const deployment = await client.get(Deployments, at);
    if (!deployment?.status?.observedGeneration || isTerminating(deployment)) {
      return this.#change(old, {});
    }
    await this.#delete(Deployments, deployment, policy);
    if (policy === 'Orphan') return;
    this.#apps[index] = next;
    await client.delete(Services, at);
    await this.#change(next, {});
  }

  async #disturb({ name }: App, disturb: (pod: KubeObject) => Promise<void>): Promise<void> {
    const selection = { namespace, labelSelector: `app=${name}` };
    const pod = (await this.cluster.client.list(Pods, selection)).items.find(isReady);
    if (pod) await disturb(pod);
  }

  async #flap({ metadata }: KubeObject): Promise<void> {
    const { client } = this.cluster;
    this.#note(`make ${metadata.name} unready for a moment`);
    for (const status of ['False', 'True']) {
      const patch = { status: { conditions: [{ type: 'Ready', status }] } };
      await eventually(async () => {
        if (!(await client.get(Pods, metadata))) return;
        await client.patch(Pods, metadata, patch, { type: 'strategic', subresource: 'status' });
      });
    }
  }

  /** A slow detach leaves time to attach too early. */
  async #moveVolume(node: string): Promise<void> {
    setTimeout(this.storage.hold('detach'), 1500).unref();
    await this.#change(this.#database, { node });
  }

  async #load(cpus: number): Promise<void> {
    const { name } = this.#scaled;
    this.#note(`load ${name} with ${cpus} CPUs`);
    const metadata = { annotations: { [LOAD_ANNOTATION]: `cpu=${cpus}` } };
    await this.cluster.client.patch(Deployments, { namespace, name }, { metadata });
  }

  async #replaceTenant(): Promise<void> {
    const [old, name] = [this.#tenant, `tenant-${this.#serial++}`];
    this.#note(`replace the namespace ${old ?? '(none)'} with ${name}`);
    if (old) await this.cluster.client.delete(Namespaces, { name: old });
    this.#tenant = name;
    await this.cluster.client.create(Namespaces, { metadata: { name } });
    await this.#apply({ ...ROLLING, name: 'guest', replicas: 1 }, name);
  }

  async #change(app: App, changes: Partial<App>): Promise<void> {
    this.#note(`apply ${app.name} ${JSON.stringify(changes)}`);
    await this.#apply(Object.assign(app, changes));
  }

  async #apply(app: App, into = namespace): Promise<void> {
    const at = { namespace: into, name: app.name };
    await this.cluster.client.patch(Deployments, at, deploymentOf(app), { type: 'apply' });
    await this.cluster.client.patch(Services, at, serviceOf(app), { type: 'apply' });
  }

  async #delete(
    view: View,
    { metadata }: KubeObject,
    propagationPolicy: (typeof POLICIES)[number] = 'Background',
  ): Promise<void> {
    this.#note(`delete ${view.kind} ${metadata.name} (${propagationPolicy})`);
    this.deleted.add(metadata.uid);
    await this.cluster.client.delete(view, metadata, { propagationPolicy });
  }

  #note(text: string): void {
    this.timeline.note('user', text);
  }
}
