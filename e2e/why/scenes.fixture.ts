import { createServer } from 'node:https';
import { once } from 'node:events';
import {
  conditionOf,
  CronJobs,
  Events,
  isReady,
  Namespaces,
  Nodes,
  Pods,
  timestamp,
} from '@kcm/core';
import { BEHAVIOUR_ANNOTATION, eventually, simulateStorage, startCluster } from '@kcm/envtest';
import { startManager } from '../harness/manager-process.js';

const PATIENCE = { timeoutMs: 120_000 };
export const CONTROL_CODES = '\u001b[2J\u009b31m\u0007\u202e';

/** `pod` goes into the pod's spec, but for `behaviour`, `requests` and `claim`. */
function template(app, { behaviour, requests, claim, pool = 'main', ...pod } = {}) {
  return {
    metadata: { labels: { app }, annotations: behaviour && { [BEHAVIOUR_ANNOTATION]: behaviour } },
    spec: {
      nodeSelector: { pool },
      containers: [{ name: 'app', image: `registry.example/${app}:2`, resources: { requests } }],
      volumes: claim && [{ name: 'data', persistentVolumeClaim: { claimName: claim } }],
      ...pod,
    },
  };
}

const object = (apiVersion, kind, name, body, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...body,
});
const workload = (kind, name, spec, pod) =>
  object('apps/v1', kind, name, {
    spec: { selector: { matchLabels: { app: name } }, template: template(name, pod), ...spec },
  });
export const deployment = (name, replicas, pod) => workload('Deployment', name, { replicas }, pod);
const jobSpec = (name, pod) => ({ template: template(name, { restartPolicy: 'Never', ...pod }) });
const job = (name, pod, spec) =>
  object('batch/v1', 'Job', name, { spec: { ...jobSpec(name, pod), ...spec } });
const cronJob = (name, spec, pod) =>
  object('batch/v1', 'CronJob', name, {
    spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: jobSpec(name, pod) }, ...spec },
  });
const service = (name, selector, targetPort = 80) =>
  object('v1', 'Service', name, { spec: { selector, ports: [{ port: 80, targetPort }] } });
const claim = (name, storageClassName) =>
  object('v1', 'PersistentVolumeClaim', name, {
    spec: {
      storageClassName,
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
    },
  });
const budget = (name, minAvailable) =>
  object('policy/v1', 'PodDisruptionBudget', name, {
    spec: { minAvailable, selector: { matchLabels: { app: name } } },
  });
const held = (name, metadata = {}) =>
  object('v1', 'ConfigMap', name, {}, { finalizers: ['example.com/backup'], ...metadata });

/** One cluster that Go's manager and the real scheduler run, with something stuck in each way. */
export async function stage() {
  const cluster = await startCluster({
    scheduler: true,
    audit: true,
    admission: ['StorageObjectInUseProtection'],
  });
  try {
    const pools = { a: 'main', b: 'main', doomed: 'doomed', leaving: 'leaving' };
    for (const [name, pool] of Object.entries(pools))
      await cluster.nodes.add(`node-${name}`, { labels: { pool }, heartbeatMs: 1000 });
    const manager = startManager(cluster, {
      implementation: 'go',
      controllers: ['*'],
      flags: ['--node-monitor-grace-period=15s', '--node-monitor-period=1s'],
    });
    cluster.defer(() => manager.stop('SIGKILL'));
    const storage = await simulateStorage(cluster, { provisioner: false });
    await Promise.all(
      Object.entries(scenes).map(async ([namespace, setUp]) => {
        await cluster.client.create(Namespaces, { metadata: { name: namespace } });
        await setUp(propsFor(cluster, storage, namespace));
      }),
    );
    return { cluster, manager };
  } catch (error) {
    await cluster.stop();
    throw error;
  }
}

function propsFor(cluster, storage, namespace) {
  const podsOf = (app, count, check = isReady) =>
    eventually(async () => {
      const { items } = await cluster.client.list(Pods, { namespace, labelSelector: `app=${app}` });
      if (items.filter(check).length < count) throw new Error(`${namespace}: ${app} lacks pods`);
      return items;
    }, PATIENCE);
  return {
    cluster,
    storage,
    namespace,
    podsOf,
    apply: (...objects) => cluster.apply(objects, { namespace }),
    kubectl: (...args) => cluster.kubectl('-n', namespace, ...args),
    /** The simulated nodes run no probes and pull no images, so this reports as a kubelet would. */
    report: ({ metadata: { name, uid } }, reason, message) =>
      cluster.client.create(Events, {
        metadata: { namespace, generateName: `${name}.` },
        involvedObject: { kind: 'Pod', namespace, name, uid },
        ...{ type: 'Warning', reason, message, count: 5, lastTimestamp: timestamp(Date.now()) },
      }),
  };
}

const hasStarted = (pod) => Boolean(pod.status.startTime);

/** By namespace. */
const scenes = {
  async calm({ apply, podsOf }) {
    await apply(
      deployment('web', 2),
      service('web', { app: 'web' }),
      workload('StatefulSet', 'db', { replicas: 2 }),
      workload('DaemonSet', 'agent'),
      workload('DaemonSet', 'manual', { updateStrategy: { type: 'OnDelete' } }),
      job('once', { behaviour: 'exitCode=0' }),
      cronJob('yearly'),
      object('v1', 'Secret', 'key', { stringData: { key: 'value' } }),
    );
    await Promise.all(['web', 'db', 'agent', 'manual'].map((app) => podsOf(app, 2)));
    await apply(
      workload(
        'DaemonSet',
        'manual',
        { updateStrategy: { type: 'OnDelete' } },
        { hostname: 'new' },
      ),
    );
  },

  async shop({ cluster, namespace, apply, podsOf, report }) {
    cluster.nodes.hold('ready', { namespace, labels: { app: 'search' } });
    await apply(
      deployment('web', 3, { requests: { cpu: '100' } }),
      deployment('cart', 2, { behaviour: 'waiting=ImagePullBackOff' }),
      deployment('api', 2, { behaviour: 'exitCode=1,restarts=7' }),
      deployment('search', 2),
      workload('StatefulSet', 'queue', { replicas: 3 }, { behaviour: 'exitCode=2' }),
      workload('DaemonSet', 'agent', {}, { behaviour: 'waiting=ImagePullBackOff' }),
      service('api', { app: 'api' }),
      service('search', { app: 'serach' }),
    );
    for (const pod of await podsOf('cart', 2, hasStarted))
      await report(pod, 'Failed', 'Failed to pull image "registry.example/cart:2": not found');
    for (const pod of await podsOf('search', 2, hasStarted)) {
      const probe = `Get "http://${pod.status.podIP}:8080/ready": connection refused`;
      await report(pod, 'Unhealthy', `Readiness probe failed: ${probe}`);
    }
  },

  async balanced({ cluster, namespace, apply }) {
    const balanced = service('web', { app: 'web' });
    balanced.spec.type = 'LoadBalancer';
    const [{ metadata }] = await apply(balanced, deployment('web', 1));
    const warnings = [
      [{ source: { component: 'service-controller' } }, 'no address is left'],
      [{ source: { component: 'endpoint-slice-controller' } }, 'a slice was refused'],
      [{ reportingComponent: 'ipallocator-repair-controller' }, 'not allocated; repairing'],
    ];
    for (const [i, [reporter, message]] of warnings.entries()) {
      await cluster.client.create(Events, {
        metadata: { namespace, generateName: 'web.' },
        involvedObject: { kind: 'Service', namespace, name: 'web', uid: metadata.uid },
        ...{ type: 'Warning', message, lastTimestamp: timestamp(Date.now() + i * 1000) },
        ...reporter,
      });
    }
  },

  async mended({ apply, podsOf }) {
    await apply(workload('StatefulSet', 'db', {}, { behaviour: 'waiting=ImagePullBackOff' }));
    await podsOf('db', 1, hasStarted);
    await apply(workload('StatefulSet', 'db'));
  },

  async storage({ cluster, storage, namespace, apply }) {
    const { metadata } = await storage.provision({ namespace, name: 'disk' });
    cluster.nodes.hold('start', { namespace });
    storage.fail('attach', { volume: metadata.name }, 'the disk is in another zone');
    await apply(
      claim('data', 'fast'),
      deployment('unbound', 1, { claim: 'data' }),
      deployment('unattached', 1, { claim: 'disk' }),
    );
  },

  async outage({ cluster, storage, namespace, apply, podsOf, kubectl }) {
    await storage.provision({ namespace, name: 'data' });
    await apply(deployment('db', 1, { claim: 'data', pool: 'doomed' }));
    await apply(deployment('web', 2, { pool: 'doomed' }));
    const [[old]] = await Promise.all([podsOf('db', 1), podsOf('web', 2)]);
    const node = { name: 'node-doomed' };
    await cluster.eventually(Nodes, node, ({ status }) => !!status.volumesInUse?.length, PATIENCE);
    await cluster.nodes.silence(node.name);
    // Its successor is made on another node, and needs the volume that the silent one still has.
    cluster.nodes.hold('start', { namespace, labels: { app: 'db' } });
    await apply(deployment('db', 1, { claim: 'data' }));
    await kubectl('delete', 'pod', old.metadata.name, '--wait=false');
    await kubectl('scale', 'replicaset', old.metadata.ownerReferences[0].name, '--replicas=0');
    await cluster.eventually(Nodes, node, (one) => !isReady(one), PATIENCE);
    await podsOf('web', 2, (pod) => conditionOf(pod, 'Ready').status === 'False');
  },

  async quota({ cluster, namespace, apply }) {
    await apply(object('v1', 'ResourceQuota', 'team', { spec: { hard: { pods: '0' } } }));
    await eventually(async () => {
      const used = await cluster.kubectl('-n', namespace, 'get', 'quota/team', '-o=yaml');
      return used.includes('used:');
    }, PATIENCE);
    await apply(deployment('web', 2), workload('StatefulSet', 'db'), job('batch'));
  },

  async webhook({ cluster, namespace, apply }) {
    const refuse = async (request, reply) => {
      const { apiVersion, kind, request: asked } = JSON.parse((await request.toArray()).join(''));
      const status = { message: `images must be signed${CONTROL_CODES}` };
      const response = { uid: asked.uid, allowed: false, status };
      reply.setHeader('content-type', 'application/json');
      reply.end(JSON.stringify({ apiVersion, kind, response }));
    };
    const server = createServer(cluster.tls, (request, reply) => void refuse(request, reply));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    cluster.defer(() => server.close().closeAllConnections());
    const webhook = {
      name: 'policy.example.com',
      clientConfig: {
        url: `https://127.0.0.1:${server.address().port}/`,
        caBundle: btoa(cluster.tls.ca),
      },
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      rules: [
        { operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['pods'] },
      ],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    const kind = ['admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration'];
    await apply(object(...kind, 'policy', { webhooks: [webhook] }));
    const trial = { ...template('trial'), metadata: { namespace, name: 'trial' } };
    const isRefused = () =>
      cluster.client.create(Pods, trial, { dryRun: true }).then(() => false, Boolean);
    await eventually(isRefused, PATIENCE);
    await apply(deployment('web', 1));
  },

  async batch({ cluster, namespace, apply }) {
    const [blocked] = await apply(cronJob('blocked', { concurrencyPolicy: 'Forbid' }));
    const { apiVersion, kind } = blocked;
    const owner = {
      apiVersion,
      kind,
      name: 'blocked',
      uid: blocked.metadata.uid,
      controller: true,
    };
    const metadata = { name: 'earlier', ownerReferences: [owner] };
    const [earlier] = await apply({ ...job('earlier', { requests: { cpu: '100' } }), metadata });
    await apply(
      job('retrying', { behaviour: 'exitCode=3' }),
      job('failed', { behaviour: 'exitCode=4' }, { backoffLimit: 0 }),
      cronJob('suspended', { suspend: true }),
      cronJob('late', { startingDeadlineSeconds: 0 }),
    );
    // Setting the last run back makes one due, so that no test waits for a schedule.
    const setBack = (name, active) =>
      cluster.client.patch(
        CronJobs,
        { namespace, name },
        { status: { lastScheduleTime: '2020-01-01T00:00:00Z', active } },
        { subresource: 'status' },
      );
    await setBack('late');
    await setBack('blocked', [{ namespace, name: 'earlier', uid: earlier.metadata.uid }]);
  },

  async drain({ apply, podsOf, kubectl }) {
    await apply(deployment('web', 2, { pool: 'leaving' }), budget('web', 2));
    await apply(deployment('free', 1, { pool: 'leaving' }));
    await Promise.all([podsOf('web', 2), podsOf('free', 1)]);
    await kubectl('cordon', 'node-leaving');
  },

  async deletions({ storage, namespace, apply, podsOf, kubectl }) {
    await storage.provision({ namespace, name: 'data' });
    const [{ metadata }] = await apply(
      object('v1', 'ConfigMap', 'parent'),
      deployment('user', 1, { claim: 'data' }),
    );
    const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: metadata.uid };
    await apply(held('child', { ownerReferences: [{ ...owner, blockOwnerDeletion: true }] }));
    await podsOf('user', 1);
    await kubectl('delete', 'configmap/parent', '--cascade=foreground', '--wait=false');
    await kubectl('delete', 'pvc/data', '--wait=false');
  },

  async custom({ apply, kubectl }) {
    const schema = { openAPIV3Schema: { type: 'object' } };
    const spec = {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Note', plural: 'notes' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    };
    await apply(
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'notes.example.com', { spec }),
      { ...held('first'), apiVersion: 'example.com/v1', kind: 'Note' },
    );
    await kubectl('delete', 'crd/notes.example.com', '--wait=false');
  },

  async operated({ apply }) {
    const schema = {
      openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    };
    const spec = {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Site', plural: 'sites' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    };
    const site = (name, status) => object('example.com/v1', 'Site', name, { status });
    const ready = (status) => ({ conditions: [{ type: 'Ready', status, message: 'no key' }] });
    await apply(
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'sites.example.com', { spec }),
      site('broken', ready('False')),
      site('working', ready('True')),
      site('odd', 'fine'),
    );
  },

  async ending({ namespace, apply, kubectl }) {
    await apply(held('a'), held('b'));
    await kubectl('delete', 'namespace', namespace, '--wait=false');
  },
};
