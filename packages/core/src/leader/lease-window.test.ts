import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect, it } from '@jest/globals';
import { eventually } from '@kcm/envtest';
import { ConfigMaps, defineCustomController, Leases } from '../index.js';
import { everything, gate, useCluster } from '../rig.fixture.js';

const TIMING = { leaseDurationMs: 4000, renewDeadlineMs: 3000, retryPeriodMs: 500 };
const { scene } = useCluster();

/** Has `admit` hold up the creation of each ConfigMap in the namespace. */
async function slowWebhook({ cluster, client, namespace }, admit) {
  let isLoaded = false;
  const answer = async (request, response) => {
    const review = await json(request);
    isLoaded = true;
    if (!review.request.dryRun) await admit();
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({ ...review, response: { uid: review.request.uid, allowed: true } }),
    );
  };
  const server = createServer(cluster.tls, (request, response) => void answer(request, response));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  await cluster.apply(`
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: { name: ${namespace} }
    webhooks:
      - name: slow.example.com
        clientConfig: { url: "https://127.0.0.1:${server.address().port}/", caBundle: "${btoa(cluster.tls.ca)}" }
        rules: [{ operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps] }]
        namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ${namespace} } }
        timeoutSeconds: 30
        failurePolicy: Ignore
        sideEffects: None
        admissionReviewVersions: [v1]`);
  await eventually(async () => {
    await client.create(ConfigMaps, { metadata: { namespace, name: 'probe' } }, { dryRun: true });
    return isLoaded;
  });
}

const writer = (namespace, ended = () => undefined) =>
  defineCustomController({
    name: 'writer',
    permissions: everything,
    start(term) {
      const reconcile = async (name, { api }) => {
        await api.create(ConfigMaps, { metadata: { namespace, name } }).finally(ended);
      };
      term.queue({ name: 'writer', reconcile }).add('slow');
    },
  });

it.concurrent(
  'has the server give up a write that a webhook holds, before another manager leads',
  scene(async (stage) => {
    const { client, namespace, proxy, newProxy, run } = stage;
    const [called, released, ended] = [gate(), gate(), gate()];
    await slowWebhook(stage, () => (called.open(), released.opened));
    const leaderElection = { name: 'lease', namespace, ...TIMING };
    await run([writer(namespace, ended.open)], { leaderElection });
    await called.opened;
    proxy.inject({ resource: 'leases' }, { type: 'refuse', code: 500 });
    await run([], { leaderElection, kubeconfig: (await newProxy()).kubeconfig });
    released.open();
    await ended.opened;
    expect(await client.get(ConfigMaps, { namespace, name: 'slow' })).toBeUndefined();
  }),
);

it.concurrent(
  'lengthens the Lease for a webhook that always takes longer, so that the write succeeds',
  scene(async (stage) => {
    const { cluster, client, namespace, run } = stage;
    await slowWebhook(stage, () => new Promise((resolve) => setTimeout(resolve, 4200)));
    const leaderElection = { name: 'lease', namespace, ...TIMING };
    const { logs } = await run([writer(namespace)], { leaderElection });
    await cluster.eventually(ConfigMaps, { namespace, name: 'slow' }, () => true);
    const lease = await client.get(Leases, { namespace, name: 'lease' });
    expect(lease.spec.leaseDurationSeconds).toBeGreaterThan(4);
    expect(logs).toContainEqual(
      expect.objectContaining({ msg: expect.stringContaining('lengthened') }),
    );
  }),
);
