import {
  Deployments,
  EndpointSlices,
  inParallel,
  Leases,
  Namespaces,
  Pods,
  ReplicaSets,
  ServiceAccounts,
  Services,
  type ConnectedClient,
  type KubeObject,
  type ObjectName,
  type View,
} from '@kcm/core';
import { eventually, startCluster, type AuditedRequest, type Cluster } from '@kcm/envtest';
import { Contender, UNLIMITED, type Implementation } from './contender.js';
import { copier } from './copies.js';
import { readEntries, writeEntries, type Entry } from './etcd.js';
import { appName, deployment, nodeName, NODES, ORIGINAL, service } from './workload.js';

export const PATIENCE = { timeoutMs: 900_000 };
const PROBE = { namespace: 'default', name: 'probe' };
const STORED = [
  'deployments',
  'replicasets',
  'pods',
  'services/specs',
  'services/endpoints',
  'endpointslices',
];
/** The simulated nodes renew no Leases here. The suite `heartbeats` measures those. */
const NO_HEARTBEATS = '--node-monitor-grace-period=24h';
const ZONES = 4;

export interface StageOptions {
  /** Default: 20. */
  readonly podsPerApp?: number;
  /** Default: 50. */
  readonly namespaces?: number;
  /** Default: 200. */
  readonly nodes?: number;
}

/** A cluster of like applications. Go's manager rolls out the first, and the others are copies of it. */
export class Stage {
  readonly client: ConnectedClient;
  readonly podsPerApp: number;
  readonly #namespaces: number;
  readonly #nodes: number;
  #original: Entry[] = [];
  #apps = 1;
  #probes = 0;
  #lent = 0;

  private constructor(
    readonly cluster: Cluster,
    { podsPerApp = 20, namespaces = 50, nodes = NODES }: StageOptions,
  ) {
    this.client = cluster.client;
    this.podsPerApp = podsPerApp;
    this.#namespaces = namespaces;
    this.#nodes = nodes;
  }

  static async run(
    options: StageOptions,
    signal: AbortSignal,
    work: (stage: Stage) => Promise<void>,
  ): Promise<void> {
    const stage = new Stage(await startCluster({ audit: true, signal }), options);
    const stop = (): void => void stage.cluster.stop();
    signal.addEventListener('abort', stop);
    try {
      await stage.#prepare();
      await work(stage);
    } finally {
      signal.removeEventListener('abort', stop);
      await stage.cluster.stop();
    }
  }

  get apps(): number {
    return this.#apps;
  }

  placeOf(app: number): Required<ObjectName> {
    return {
      namespace: `team-${String(app % this.#namespaces).padStart(3, '0')}`,
      name: appName(app),
    };
  }

  /** The next few applications in turn, so that no measure meets what another left behind. */
  lend(count: number): Required<ObjectName>[] {
    return Array.from({ length: count }, () => this.placeOf(this.#lent++ % this.#apps));
  }

  async fillTo(pods: number): Promise<void> {
    const apps = Math.ceil(pods / this.podsPerApp);
    for (; this.#apps < apps; this.#apps++) {
      const copy = copier(this.#apps, this.placeOf(this.#apps).namespace);
      await writeEntries(
        this.cluster.etcdUrl,
        this.#original.map(({ key, value }) => ({ key: copy(key), value: copy(value) })),
      );
    }
    // Through the apiserver's own cache, which has then caught up.
    const { namespace, name } = this.placeOf(this.#apps - 1);
    const query = { resourceVersion: '0', labelSelector: `app=${name}` };
    await eventually(async () => {
      const { items } = (await this.client.getPath(`/api/v1/namespaces/${namespace}/pods`, {
        query,
      })) as { items: unknown[] };
      return items.length >= this.podsPerApp;
    }, PATIENCE);
  }

  /** Starts a manager that has a pod to make, and resolves when it has made it. */
  async start(
    implementation: Implementation,
    flags: readonly string[] = UNLIMITED,
  ): Promise<Contender> {
    await this.freeLease();
    const { made } = await this.askForPod();
    const contender = await this.launch(implementation, flags);
    await contender.during(made);
    return contender;
  }

  /** Starts a manager, and waits for nothing. */
  launch(implementation: Implementation, flags: readonly string[] = UNLIMITED): Promise<Contender> {
    return Contender.start(this.cluster, implementation, [NO_HEARTBEATS, ...flags]);
  }

  /** Deletes a pod, and resolves when another has been made in its namespace. */
  async replace(pod: ObjectName): Promise<void> {
    const { seen } = await this.expect(Pods.select(), pod.namespace, (_, type) => type === 'ADDED');
    await Promise.all([seen, this.client.delete(Pods, pod)]);
  }

  /** Scales up a ReplicaSet. `made` resolves when the new pod exists. */
  async askForPod(): Promise<{ made: Promise<unknown> }> {
    const { seen } = await this.expect(
      Pods.select(),
      PROBE.namespace,
      (_pod, type) => type === 'ADDED',
    );
    await this.client.patch(ReplicaSets, PROBE, { spec: { replicas: ++this.#probes } });
    return { made: seen };
  }

  /** Begins to watch. `seen` resolves at the first later event that passes `test`. */
  async expect<T extends KubeObject>(
    view: View<T>,
    namespace: string | undefined,
    test: (object: T, type: string) => boolean,
  ): Promise<{ seen: Promise<void> }> {
    let { resourceVersion } = await this.client.list(view, { namespace, limit: 1 });
    const found = new AbortController();
    const signal = AbortSignal.any([found.signal, AbortSignal.timeout(PATIENCE.timeoutMs)]);
    const watch = async (): Promise<void> => {
      for (;;) {
        await this.client.watch(view, { namespace, resourceVersion, signal }, (event) => {
          if (event.type === 'BOOKMARK') resourceVersion = event.resourceVersion;
          else if (test(event.object, event.type)) found.abort();
          else resourceVersion = event.object.metadata.resourceVersion;
        });
      }
    };
    const seen = watch().catch((error: unknown) => {
      if (!found.signal.aborted) throw error;
    });
    return { seen };
  }

  /** What a manager asks of the apiserver during `work`, its watches and its Lease aside. */
  async requestsDuring(work: () => Promise<unknown>): Promise<AuditedRequest[]> {
    const before = (await this.cluster.requests()).length;
    await work();
    return (await this.cluster.requests())
      .slice(before)
      .filter(
        ({ userAgent, verb }) =>
          userAgent.startsWith('kube-controller-manager') &&
          !userAgent.endsWith('leader-election') &&
          verb !== 'watch',
      );
  }

  /** A token with every right, for a client that is not core's. */
  async adminToken(): Promise<string> {
    const { client, cluster } = this;
    await client.create(ServiceAccounts, { metadata: { namespace: 'default', name: 'bench' } });
    const binding = ['bench', '--clusterrole=cluster-admin', '--serviceaccount=default:bench'];
    await cluster.kubectl('create', 'clusterrolebinding', ...binding);
    return (await cluster.kubectl('create', 'token', 'bench')).trim();
  }

  /** Go leaves its Lease to expire, and its successor would wait for that. */
  async freeLease(): Promise<void> {
    await this.client.delete(Leases, { namespace: 'kube-system', name: 'kube-controller-manager' });
  }

  async #prepare(): Promise<void> {
    const { client, cluster, podsPerApp } = this;
    await inParallel(Array(this.#nodes).keys(), (i) =>
      cluster.nodes.add(i < NODES ? nodeName(i) : `extra-${i}`, {
        labels: { 'topology.kubernetes.io/zone': `zone-${i % ZONES}` },
        heartbeatMs: 0,
      }),
    );
    await inParallel(Array(this.#namespaces).keys(), (i) =>
      client.create(Namespaces, { metadata: { name: this.placeOf(i).namespace } }),
    );
    const labels = { app: PROBE.name };
    const template = {
      metadata: { labels },
      spec: { containers: [{ name: 'c', image: 'probe' }] },
    };
    await client.create(ReplicaSets, {
      metadata: PROBE,
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    });
    await client.create(Services, service());
    await client.create(Deployments, deployment(podsPerApp));
    const go = await this.start('go');
    await cluster.eventually(
      Deployments,
      ORIGINAL,
      ({ status }) => status?.availableReplicas === podsPerApp,
    );
    await eventually(async () => {
      const { items } = await client.list(EndpointSlices, { namespace: ORIGINAL.namespace });
      return (
        items.flatMap(({ endpoints }) => endpoints).filter(({ conditions }) => conditions?.ready)
          .length === podsPerApp
      );
    });
    await go.quiet();
    await go.stop();
    await this.freeLease();
    const prefixes = [
      ...STORED.map((kind) => `${kind}/${ORIGINAL.namespace}/`),
      `ipaddresses/${ORIGINAL.clusterIP}`,
    ];
    this.#original = (
      await Promise.all(
        prefixes.map((prefix) => readEntries(cluster.etcdUrl, `/registry/${prefix}`)),
      )
    ).flat();
  }
}
