import { createSign } from 'node:crypto';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { ServiceAccounts } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { countPods, deploy, deployAndAwait, runProgram } from './program.fixture.js';

const WORKLOADS = ['deployment', 'replicaset'];
/** The apiserver accepts a token for this long after its expiry. */
const LEEWAY_SECONDS = 60;

let cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

it("replaces the Lease's silent connection in time to keep leading", async () => {
  const proxy = await cluster.proxy();
  const manager = runProgram(cluster, {
    controllers: WORKLOADS,
    kubeconfig: proxy.kubeconfig,
    flags: ['--leader-elect'],
  });
  const renewals = () => proxy.matching({ verb: 'update', resource: 'leases' });
  await deployAndAwait(cluster);
  proxy.inject({ verb: 'update', resource: 'leases' }, { type: 'silence', times: 1 });
  const lost = await eventually(() => renewals().find(({ faults }) => faults.length > 0) ?? false);

  // Four more renewals reach past the deadline that the silence would have missed.
  const later = () => renewals().filter(({ atMs, code }) => atMs > lost.atMs && code === 200);
  await eventually(() => later().length >= 4);
  expect(later().map(({ connection }) => connection)).not.toContain(lost.connection);
  expect(manager.output().match(/Became the leader/g)).toHaveLength(1);
  expect(await manager.stop()).toBe(0);
});

it('serves other namespaces while an admission webhook hangs', async () => {
  const calls = { begun: 0, ended: 0 };
  const webhook = createServer(cluster.tls, (_, response) => {
    calls.begun++;
    response.once('close', () => calls.ended++);
  });
  await once(webhook.listen(0, '127.0.0.1').unref(), 'listening');
  const hung = await cluster.namespace();
  await cluster.apply(webhookFor(hung, webhook.address().port));
  // The apiserver takes a moment to load it.
  const attempt = ['run', 'probe', '--image=app', '--dry-run=server', '--request-timeout=1s'];
  await eventually(() =>
    cluster.kubectl('-n', hung, ...attempt).then(
      () => false,
      () => calls.begun > 0,
    ),
  );
  await eventually(() => calls.ended === calls.begun);
  const probes = calls.begun;

  // Three times as many as there are workers.
  for (let index = 0; index < 15; index++) await deploy(cluster, hung, `web-${index}`);
  const manager = runProgram(cluster, { controllers: WORKLOADS });
  await eventually(() => calls.begun >= probes + 5);
  await deployAndAwait(cluster);
  expect(calls.ended).toBe(probes);
  expect(await countPods(cluster, hung)).toBe(0);

  await cluster.kubectl('delete', 'validatingwebhookconfiguration', 'hung');
  webhook.close().closeAllConnections();
  await eventually(async () => (await countPods(cluster, hung)) === 15);
  expect(await manager.stop()).toBe(0);
});

it('carries on with a new token after its token has expired', async () => {
  const account = await cluster.client.create(ServiceAccounts, {
    metadata: { namespace: 'default', name: 'expiring' },
  });
  await cluster.kubectl(
    'create',
    'clusterrolebinding',
    'expiring',
    '--clusterrole=cluster-admin',
    '--serviceaccount=default:expiring',
  );
  const tokenFile = join(cluster.directory, 'expiring.token');
  await writeFile(tokenFile, await tokenOf(account, 15));
  const manager = runProgram(cluster, {
    controllers: WORKLOADS,
    kubeconfig: await kubeconfigWith(tokenFile),
    flags: ['--use-service-account-credentials=false'],
  });
  await deployAndAwait(cluster);

  const namespace = await cluster.namespace();
  let replicas = 0;
  await eventually(async () => {
    if ((await countPods(cluster, namespace)) === replicas) {
      await deploy(cluster, namespace, 'web', (replicas = 1 - replicas));
    }
    return /Unauthorized/.test(manager.output());
  });
  await deploy(cluster, namespace, 'web', 3);
  await writeFile(tokenFile, await tokenOf(account, 3600));
  await eventually(async () => (await countPods(cluster, namespace)) === 3);
  expect(await manager.stop()).toBe(0);
});

it('names the kinds that the collector cannot list in one line', async () => {
  const proxy = await cluster.proxy();
  const resource = ['secrets', 'limitranges', 'cronjobs'];
  proxy.inject({ verb: 'list', resource }, { type: 'refuse', code: 500 });
  const { kubeconfig } = proxy;
  const manager = runProgram(cluster, { controllers: ['garbagecollector'], kubeconfig });
  const lines = () => manager.output().match(/cannot be collected.*/g) ?? [];
  await eventually(() => resource.every((name) => lines().join().includes(name)));
  expect(lines()).toHaveLength(1);
  expect(await manager.stop()).toBe(0);
});

function webhookFor(namespace, port) {
  const caBundle = btoa(cluster.tls.ca);
  return `
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: { name: hung }
    webhooks:
      - name: hung.example.com
        clientConfig: { url: "https://127.0.0.1:${port}/", caBundle: "${caBundle}" }
        rules: [{ operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods] }]
        namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ${namespace} } }
        timeoutSeconds: 30
        sideEffects: None
        admissionReviewVersions: [v1]`;
}

/** The apiserver issues none for less than ten minutes, so this signs with the test cluster's key. */
async function tokenOf({ metadata: { namespace, name, uid } }, lifeSeconds) {
  const issuer = 'https://kubernetes.default.svc';
  const claims = {
    iss: issuer,
    aud: [issuer],
    sub: `system:serviceaccount:${namespace}:${name}`,
    exp: Math.round(Date.now() / 1000) + lifeSeconds - LEEWAY_SECONDS,
    'kubernetes.io': { namespace, serviceaccount: { name, uid } },
  };
  const key = await readFile(join(cluster.directory, 'service-account.key'));
  const text = [{ alg: 'RS256' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${text}.${createSign('sha256').update(text).sign(key, 'base64url')}`;
}

async function kubeconfigWith(tokenFile) {
  const server = { server: cluster.server, 'certificate-authority-data': btoa(cluster.tls.ca) };
  const config = {
    clusters: [{ name: 'test', cluster: server }],
    users: [{ name: 'test', user: { tokenFile } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
  await writeFile(`${tokenFile}.kubeconfig`, JSON.stringify(config));
  return `${tokenFile}.kubeconfig`;
}
