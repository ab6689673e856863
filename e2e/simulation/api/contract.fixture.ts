import * as core from '@kcm/core';
import { ApiError, ConfigMaps, Deployments, Jobs, Namespaces, Pods } from '@kcm/core';
import { eventually } from '@kcm/envtest';

/** What differs between any two servers, and the defaults that no controller reads. */
const IGNORED = new Set([
  ...['managedFields', 'lastProbeTime', 'lastPhaseTransitionTime', 'message'],
  ...['clusterIP', 'clusterIPs', 'internalTrafficPolicy', 'sessionAffinity'],
  ...['containers', 'dnsPolicy', 'enableServiceLinks', 'preemptionPolicy', 'priority'],
  ...['securityContext', 'daemonEndpoints', 'nodeInfo'],
]);

/**
 * Plays a case, and resolves to all that it saw. Uids and versions are numbered in the order of their
 * first appearance, so it shows which writes made a new version.
 */
export async function transcriptOf(play, client, namespace): Promise<unknown[]> {
  const seen: unknown[] = [];
  const see = async (request) => {
    const outcome = await request.catch((error) => {
      if (!(error instanceof ApiError)) throw error;
      const { code, reason, details, message } = error;
      // All that core tells refusals apart by.
      const causes = code === 422 ? [] : details.causes?.map((cause) => cause.reason);
      const isOfUid = code === 409 && message.includes('UID');
      return { code, reason, name: details.name, causes, isOfUid };
    });
    seen.push(outcome);
    return outcome;
  };
  const at = (name) => ({ namespace, name });
  const make = (resource, name, body = {}, metadata = {}) =>
    client.create(resource, {
      metadata: { ...(resource.namespaced ? at(name) : { name }), ...metadata },
      ...body,
    });
  /** Sees the `count` events that follow a version. */
  const watch = async (resource, options, count) => {
    const [events, stop] = [[] as unknown[], new AbortController()];
    const watching = client
      .watch(resource, { ...options, signal: stop.signal }, (event) => {
        if (event.type !== 'BOOKMARK') events.push(event);
      })
      .catch(() => undefined);
    await eventually(() => events.length >= count);
    stop.abort();
    await watching;
    seen.push(...events);
  };
  await play({ client, namespace, see, at, make, watch });

  const numbers = new Map();
  const numbered = (value) => numbers.get(value) ?? numbers.set(value, numbers.size).get(value);
  const generalized = (key, value) => {
    if (IGNORED.has(key) || value === null) return undefined;
    if (key === 'resourceVersion' || key.endsWith('uid')) return numbered(value);
    if (typeof value === 'string' && /^\d{4}-.*Z$/.test(value)) return 'a time';
    if (key === 'conditions') return value.toSorted((a, b) => a.type.localeCompare(b.type));
    return core.isRecord(value) ? Object.fromEntries(Object.entries(value).sort()) : value;
  };
  return JSON.parse(JSON.stringify(seen, generalized));
}

const STATUS = { subresource: 'status' };
const labels = { app: 'a' };
const selector = { matchLabels: labels };
const containers = [{ name: 'main', image: 'app:1' }];
const template = { metadata: { labels }, spec: { containers } };
const jobSpec = { template: { ...template, spec: { containers, restartPolicy: 'Never' } } };
const onNode = { spec: { containers, nodeName: 'node-1' } };
const OTHER_UID = '00000000-0000-0000-0000-000000000000';
const FINALIZED = { finalizers: ['example.com/a'] };
const RUNNING = { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } };
const volume = { accessModes: ['ReadWriteOnce'] };

/** Each case makes requests and `see`s their outcomes. The real apiserver says what those must be. */
export const CONTRACT = {
  async 'the defaults and first status of each kind'({ see, make }) {
    for (const resource of [Deployments, core.ReplicaSets, core.StatefulSets, core.DaemonSets]) {
      await see(
        make(resource, 'a', { spec: { selector, template }, status: { replicas: 3 } }).then(
          withoutServiceName,
        ),
      );
    }
    await see(make(Jobs, 'a', { spec: jobSpec }, { labels }));
    const jobTemplate = { metadata: {}, spec: jobSpec };
    const cronJob = make(core.CronJobs, 'a', { spec: { schedule: '* * * * *', jobTemplate } });
    await see(cronJob.then(({ spec, status }) => [{ ...spec, jobTemplate: undefined }, status]));
    await see(make(Pods, 'a', { spec: { containers } }));
    await see(make(core.Services, 'a', { spec: { ports: [{ port: 80, targetPort: 81 }] } }));
    await see(make(core.PodDisruptionBudgets, 'a', { spec: { selector, minAvailable: 1 } }));
    const capacity = { storage: '1Gi' };
    const csi = { driver: 'a.example', volumeHandle: 'a' };
    await see(make(core.PersistentVolumes, 'a', { spec: { ...volume, capacity, csi } }));
    const resources = { requests: capacity };
    await see(make(core.PersistentVolumeClaims, 'a', { spec: { ...volume, resources } }));
    await see(make(core.StorageClasses, 'a', { provisioner: 'a.example' }));
    const attachment = { attacher: 'a', nodeName: 'a', source: { persistentVolumeName: 'a' } };
    await see(make(core.VolumeAttachments, 'a', { spec: attachment }));
    await see(
      make(core.Nodes, 'a', { status: { capacity: { pods: '1' }, allocatable: { pods: '1' } } }),
    );
  },

  async 'names that are taken or missing'({ client, see, at, make }) {
    await see(make(ConfigMaps, 'a'));
    await see(make(ConfigMaps, 'a'));
    await see(make(ConfigMaps, 'a', {}, { namespace: 'missing' }));
    await see(client.get(ConfigMaps, at('b')));
    await see(client.patch(ConfigMaps, at('b'), {}));
    await see(client.update(ConfigMaps, { metadata: at('b') }));
    await see(client.delete(ConfigMaps, at('b')));
  },

  async 'versions, uids and writes that change nothing'({ client, see, at, make }) {
    const first = await see(make(ConfigMaps, 'a'));
    const { resourceVersion } = first.metadata;
    await see(client.update(ConfigMaps, first));
    const second = await see(client.update(ConfigMaps, { ...first, data: { a: '1' } }));
    await see(client.update(ConfigMaps, first));
    await see(client.update(ConfigMaps, { metadata: { ...second.metadata, uid: OTHER_UID } }));
    await see(client.patch(ConfigMaps, at('a'), { metadata: { resourceVersion } }));
    await see(client.patch(ConfigMaps, at('a'), { metadata: { uid: OTHER_UID } }));
    await see(client.patch(ConfigMaps, at('a'), { metadata: { finalizers: [], labels: {} } }));
    await see(client.update(ConfigMaps, { ...first, metadata: at('a') }));
    await see(client.delete(ConfigMaps, at('a'), { preconditions: { resourceVersion } }));
    await see(client.delete(ConfigMaps, at('a'), { preconditions: { uid: OTHER_UID } }));
  },

  async 'the status and the generation'({ client, see, at, make }) {
    await make(Deployments, 'a', { spec: { selector, template } });
    const both = (replicas) => ({ spec: { replicas }, status: { replicas, readyReplicas: 0 } });
    await see(client.patch(Deployments, at('a'), both(2)));
    await see(client.patch(Deployments, at('a'), both(3), STATUS));
    await see(client.patch(Deployments, at('a'), { metadata: { labels } }));
    await see(client.patch(Deployments, at('a'), { metadata: { annotations: labels } }));
    await see(client.patch(Deployments, at('a'), { metadata: { annotations: { b: '' } } }, STATUS));
    await see(client.getSubresource(Deployments, at('a'), 'scale').then(({ spec }) => spec));
    await make(core.DaemonSets, 'a', { spec: { selector, template } });
    for (const spec of [
      { minReadySeconds: 1 },
      { template: { metadata: { annotations: labels } } },
    ]) {
      await see(client.patch(core.DaemonSets, at('a'), { spec }));
    }
  },

  async 'JSON patches'({ client, see, at, make }) {
    await make(ConfigMaps, 'a', {}, FINALIZED);
    const path = '/metadata/finalizers';
    const owner = (name) => ({ apiVersion: 'v1', kind: 'Pod', name, uid: name, controller: true });
    for (const operation of [
      { op: 'test', path: '/metadata/deletionTimestamp', value: null },
      { op: 'test', path: '/metadata/labels/a', value: null },
      { op: 'test', path, value: null },
      { op: 'test', path, value: FINALIZED.finalizers },
      { op: 'add', path: `${path}/-`, value: 'example.com/b' },
      { op: 'replace', path: `${path}/1`, value: 'example.com/c' },
      { op: 'remove', path: `${path}/0` },
      { op: 'remove', path: `${path}/1` },
      { op: 'remove', path: '/data' },
      { op: 'add', path: '/data/a', value: '1' },
      { op: 'replace', path: '/metadata/labels', value: labels },
      { op: 'add', path: '/metadata/labels/a.io~1b', value: '1' },
      { op: 'add', path: '/metadata/ownerReferences', value: [owner('a'), owner('b')] },
    ]) {
      await see(client.patch(ConfigMaps, at('a'), [operation], { type: 'json' }));
    }
  },

  async 'strategic patches and applies'({ client, see, at, make }) {
    await make(Pods, 'a', onNode);
    for (const condition of [
      { type: 'Ready', status: 'True', reason: 'A' },
      { type: 'Other', status: 'True' },
      { type: 'Ready', status: 'False', reason: null },
    ]) {
      const status = { conditions: [condition] };
      await see(client.patch(Pods, at('a'), { status }, { ...STATUS, type: 'strategic' }));
    }
    for (const data of [{ a: '1', b: '2' }, { b: '3' }]) {
      const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: at('a'), data };
      await see(client.patch(ConfigMaps, at('a'), body, { type: 'apply' }));
      await client.patch(ConfigMaps, at('a'), { data: { c: '4' } });
    }
  },

  async 'finalizers and propagation policies'({ client, namespace, see, at, make, watch }) {
    const { metadata } = await see(make(Jobs, 'a', { spec: jobSpec }, { ...FINALIZED, labels }));
    for (const propagationPolicy of [undefined, 'Foreground', undefined, 'Orphan', 'Background']) {
      await client.delete(Jobs, at('a'), { propagationPolicy });
      await see(client.get(Jobs, at('a')));
    }
    await see(client.patch(Jobs, at('a'), { metadata: { finalizers: ['example.com/b'] } }));
    await see(client.patch(Jobs, at('a'), { metadata: { finalizers: null } }));
    await watch(Jobs, { namespace, resourceVersion: metadata.resourceVersion }, 5);
  },

  async 'the graceful deletion of pods'({ client, namespace, see, at, make, watch }) {
    const { resourceVersion } = await client.list(Pods, { namespace });
    await make(Pods, 'bound', onNode);
    for (const gracePeriodSeconds of [undefined, undefined, 60, 10, 0]) {
      await see(client.delete(Pods, at('bound'), { gracePeriodSeconds }));
    }
    await make(Pods, 'unbound', { spec: { containers } });
    await client.delete(Pods, at('unbound'));
    await make(Pods, 'ended', onNode, FINALIZED);
    await client.patch(Pods, at('ended'), { status: { phase: 'Failed' } }, STATUS);
    await client.delete(Pods, at('ended'));
    await see(client.patch(Pods, at('ended'), { metadata: { finalizers: null } }));
    await watch(Pods, { namespace, resourceVersion }, 12);
  },

  async 'lists and watches with selectors'({ client, namespace, see, at, make, watch }) {
    const { resourceVersion } = await client.list(ConfigMaps, { namespace });
    await make(ConfigMaps, 'b', {}, { labels });
    await make(ConfigMaps, 'a');
    const names = (options) =>
      client
        .list(ConfigMaps, { namespace, ...options })
        .then(({ items, more }) => [more, ...items.map(({ metadata }) => metadata.name)]);
    await see(names({}));
    await see(names({ limit: 1 }));
    await see(names({ labelSelector: '!app' }));
    await see(names({ fieldSelector: 'metadata.name=b' }));
    await see(names({ fieldSelector: 'metadata.name!=b' }));
    await client.patch(ConfigMaps, at('a'), { metadata: { labels } });
    await client.patch(ConfigMaps, at('b'), { metadata: { labels: null } });
    await client.deleteCollection(ConfigMaps, namespace);
    await watch(ConfigMaps, { namespace, resourceVersion, labelSelector: 'app=a' }, 4);
  },

  async binding({ client, see, at, make }) {
    await make(Pods, 'a', { spec: { containers } });
    for (const uid of [OTHER_UID, undefined, undefined]) {
      const metadata = { name: 'a', uid };
      const body = { apiVersion: 'v1', kind: 'Binding', metadata, target: { name: 'node-1' } };
      const binding = client.postSubresource(Pods, at('a'), 'binding', body);
      await see(
        binding.then(
          () => client.get(Pods, at('a')),
          ({ code }) => code,
        ),
      );
    }
  },

  async 'evictions and budgets'({ client, see, at, make }) {
    const budgets = core.PodDisruptionBudgets;
    await make(budgets, 'a', { spec: { selector, minAvailable: 1 } });
    const counts = { currentHealthy: 2, desiredHealthy: 1, expectedPods: 2, disruptionsAllowed: 1 };
    await client.patch(budgets, at('a'), { status: { ...counts, observedGeneration: 1 } }, STATUS);
    const unready = { status: { phase: 'Running' } };
    for (const [name, status] of Object.entries({ a: RUNNING, b: RUNNING, c: unready, d: {} })) {
      await make(Pods, name, onNode, { labels });
      await client.patch(Pods, at(name), status, STATUS);
      const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: at(name) };
      const path = `/api/v1/namespaces/${at(name).namespace}/pods/${name}/eviction`;
      const evicting = client.request({ method: 'POST', path, body, retry: false });
      await see(evicting.then(() => client.get(Pods, at(name))));
      await see(client.get(budgets, at('a')).then(({ status }) => ({ ...status, conditions: [] })));
    }
  },

  async quotas({ client, see, at, make }) {
    const [quotas, hard] = [core.ResourceQuotas, { pods: '2', 'count/configmaps': '1' }];
    await see(make(quotas, 'a', { spec: { hard } }));
    const used = { pods: '0', 'count/configmaps': '1' };
    await client.patch(quotas, at('a'), { status: { hard, used } }, STATUS);
    await untilRefused(make);
    await see(make(ConfigMaps, 'a'));
    for (const name of ['a', 'a', 'b']) {
      await see(make(Pods, name, onNode));
      await see(client.get(quotas, at('a')));
    }
  },

  async 'the deletion of a namespace'({ client, namespace, see, make }) {
    const at = { name: namespace };
    await client.delete(Namespaces, at);
    const doomed = await see(client.get(Namespaces, at));
    await untilRefused(make);
    await see(make(ConfigMaps, 'a'));
    await see(client.update(Namespaces, { ...doomed, spec: {} }));
    await see(client.update(Namespaces, { ...doomed, spec: {} }, { subresource: 'finalize' }));
    await see(client.get(Namespaces, at));
  },
};

/** Go writes this field even when it is empty. */
function withoutServiceName({ spec: { serviceName: _, ...spec }, ...rest }) {
  return { ...rest, spec };
}

/** The apiserver's admission reads namespaces and quotas from caches. */
async function untilRefused(make) {
  let tries = 0;
  await eventually(() =>
    make(ConfigMaps, `probe-${tries++}`).then(
      () => false,
      () => true,
    ),
  );
}
