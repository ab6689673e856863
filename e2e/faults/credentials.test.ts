import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import { bootstrapSignerController } from '@kcm/bootstrap-signer';
import { writeAuthority } from '@kcm/certificate-requests/fixture';
import {
  CertificateSigningRequests,
  ConfigMaps,
  defineResource,
  Secrets,
  ServiceAccounts,
} from '@kcm/core';
import { csrApprovingController } from '@kcm/csr-approving';
import { csrCleanerController } from '@kcm/csr-cleaner';
import { csrSigningController } from '@kcm/csr-signing';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { legacyTokenCleanerController } from '@kcm/legacy-serviceaccount-token-cleaner';
import { serviceAccountTokenController } from '@kcm/serviceaccount-token';
import { tokenCleanerController } from '@kcm/token-cleaner';
import {
  ago,
  bootstrapAt,
  certificateOf,
  CLUSTER_INFO,
  createBootstrapToken,
  createTokenSecret,
  credentials,
  decide,
  HOUR_MS,
  INVALID_SINCE,
  issued,
  kubeletSpec,
  plantLegacyToken,
  publishClusterInfo,
  submit,
  tokenIn,
  trackTokensSince,
} from '../parity/credentials.fixture.js';

const { directory, accountKeyFile } = await credentials('P-256');
const tokenController = serviceAccountTokenController.with({ keyFile: accountKeyFile });
let cluster, client, proxy, running;

beforeAll(async () => {
  cluster = await startCluster();
  client = cluster.client;
  await publishClusterInfo(cluster);
});
afterEach(() => running?.stop());
afterAll(() => cluster?.stop());

async function run(...controllers) {
  proxy = await cluster.proxy();
  running = await cluster.run(controllers, { kubeconfig: proxy.kubeconfig });
  const says = (kind, at, text) =>
    eventually(() => expect(JSON.stringify(running.manager.explain(kind, at))).toContain(text));
  return { ...running, says };
}

const statusOf = async (name) => (await client.get(CertificateSigningRequests, { name })).status;
const labelOf = async (at) => (await client.get(Secrets, at)).metadata.labels?.[INVALID_SINCE];

it('approves nothing while the access review fails', async () => {
  await run(csrApprovingController);
  const heal = proxy.inject({ resource: 'subjectaccessreviews' }, { type: 'refuse', code: 500 });
  await submit(cluster, 'reviewed', await kubeletSpec('a'));
  await eventually(() => heal.hits > 2);
  expect((await statusOf('reviewed'))?.conditions).toBeUndefined();
  heal();
  await eventually(async () => (await statusOf('reviewed'))?.conditions?.[0].type === 'Approved');
});

it('signs with an authority as soon as both its files are replaced, and never with an expired one', async () => {
  const first = await writeAuthority(directory, 'live');
  const second = await writeAuthority(directory, 'second', { type: 'RSA' });
  const { certFile, keyFile } = first;
  const signer = await run(csrSigningController.with({ certFile, keyFile }));
  const spec = await kubeletSpec('a');
  const isBy = (certificate, { cert }) => certificate.verify(new X509Certificate(cert).publicKey);

  writeFileSync(certFile, second.cert);
  expect(isBy(await issued(cluster, 'half-way', spec), first)).toBe(true);
  expect(signer.logs.join()).toContain('is not the key of');
  writeFileSync(keyFile, second.key);
  expect(isBy(await issued(cluster, 'replaced', spec), second)).toBe(true);

  await writeAuthority(directory, 'live', { lifeMs: -HOUR_MS });
  await submit(cluster, 'too-late', spec);
  await decide(cluster, 'too-late');
  await eventually(async () => {
    expect(await cluster.kubectl('get', 'events')).toMatch(/SigningFailed.*too-late.*expired at/);
  });
  const renewed = await writeAuthority(directory, 'live');
  expect(isBy(await certificateOf(cluster, 'too-late'), renewed)).toBe(true);
});

it('leaves time to fetch a certificate that is signed long after its approval', async () => {
  const cleaner = await run(csrCleanerController);
  const at = { name: 'signed-late' };
  await submit(cluster, at.name, await kubeletSpec('a'));
  await decide(cluster, at.name, 'Approved', ago(2 * HOUR_MS));
  await cleaner.says(CertificateSigningRequests, at, 'a day after it was approved');
  const status = { certificate: btoa(cluster.tls.cert) };
  await client.patch(CertificateSigningRequests, at, { status }, { subresource: 'status' });
  await cleaner.says(CertificateSigningRequests, at, 'five minutes to fetch');
  expect(await statusOf(at.name)).toMatchObject(status);
});

it('keeps and fills a token whose account the cache has yet to show', async () => {
  await run(tokenController);
  const at = { namespace: await cluster.namespace(), name: 'robot' };
  proxy.inject({ verb: 'watch', resource: 'serviceaccounts' }, { type: 'hold' });
  await client.create(ServiceAccounts, { metadata: at });
  await createTokenSecret(cluster, at, at.name);
  await tokenIn(cluster, at);
  await consistently(() => proxy.matching({ verb: 'delete' }).length === 0);
});

it.each([403, 404, 500])('does not take a %i for the absence of an account', async (code) => {
  await run(tokenController);
  const at = { namespace: await cluster.namespace(), name: 'robot' };
  const heal = proxy.inject(
    { verb: 'get', resource: 'serviceaccounts', ...at },
    { type: 'refuse', code },
  );
  await createTokenSecret(cluster, at, at.name);
  await eventually(() => heal.hits > 2);
  expect(await client.get(Secrets, at)).toBeDefined();
  heal();
  await eventually(async () => !(await client.get(Secrets, at)));
});

it('watches no Secrets but tokens', () => {
  const reads = proxy.matching({ verb: ['list', 'watch'], resource: 'secrets' });
  const selectors = reads.map(({ query }) => new URLSearchParams(query).get('fieldSelector'));
  expect([...new Set(selectors)]).toEqual(['type=kubernetes.io/service-account-token']);
});

it('spares a bootstrap token whose life is extended as it expires', async () => {
  await run(tokenCleanerController);
  const send = proxy.inject({ verb: 'delete' }, { type: 'stall' });
  await createBootstrapToken(cluster, 'extend', { expiration: ago(1000) });
  await eventually(() => send.hits === 1);
  await client.patch(Secrets, bootstrapAt('extend'), { stringData: { expiration: ago(-HOUR_MS) } });
  send();
  await eventually(() => proxy.matching({ verb: 'delete' })[0].code === 409);
  await consistently(async () => Boolean(await client.get(Secrets, bootstrapAt('extend'))));
});

it('retires no token until uses have been recorded for a whole period', async () => {
  await trackTokensSince(cluster, ago(0).slice(0, 10));
  const at = { namespace: await cluster.namespace(), name: 'robot' };
  await plantLegacyToken(cluster, at);
  const cleaner = await run(legacyTokenCleanerController);
  await cleaner.says(Secrets, at, 'have not yet recorded');
  expect(await labelOf(at)).toBeUndefined();
});

it('invalidates a token only once pods can be listed, and lets it be revived', async () => {
  await trackTokensSince(cluster, '2020-01-01');
  const at = { namespace: await cluster.namespace(), name: 'robot' };
  await plantLegacyToken(cluster, at);
  proxy = await cluster.proxy();
  const heal = proxy.inject(
    { resource: 'pods', namespace: at.namespace },
    { type: 'refuse', code: 403 },
  );
  running = await cluster.run([legacyTokenCleanerController], {
    kubeconfig: proxy.kubeconfig,
  });
  await eventually(() => heal.hits > 1);
  expect(await labelOf(at)).toBeUndefined();
  heal();
  await eventually(async () => Boolean(await labelOf(at)));

  await client.patch(Secrets, at, { metadata: { labels: { [INVALID_SINCE]: null } } });
  await consistently(async () => !(await labelOf(at)));
});

it('signs no token and no kubeconfig in a dry run', async () => {
  const at = { namespace: await cluster.namespace(), name: 'planned' };
  await client.create(ServiceAccounts, { metadata: at });
  await createTokenSecret(cluster, at, at.name);
  await createBootstrapToken(cluster, 'dryrun');
  const planned = {};
  running = await cluster.run([tokenController, bootstrapSignerController], {
    kubeconfig: cluster.kubeconfig,
    useServiceAccountCredentials: false,
    dryRun: ({ name, body }) => (planned[name] = body.data),
  });
  await eventually(() => {
    expect(atob(planned[at.name].token)).toBe('a dry run signs nothing');
    expect(planned[CLUSTER_INFO.name]['jws-kubeconfig-dryrun']).toBe('a dry run signs nothing');
  });
});

it('withdraws the signature of a token that expires, with no cleaner running', async () => {
  await run(bootstrapSignerController);
  await createBootstrapToken(cluster, 'ending');
  const isSigned = ({ data }) => 'jws-kubeconfig-ending' in data;
  await cluster.eventually(ConfigMaps, CLUSTER_INFO, isSigned);
  await client.patch(Secrets, bootstrapAt('ending'), { stringData: { expiration: ago(-2000) } });
  await cluster.eventually(ConfigMaps, CLUSTER_INFO, (info) => !isSigned(info));
});

it('reports a refused certificate or token in an event, and writes it once it can', async () => {
  const { certFile, keyFile } = await writeAuthority(directory, 'refused');
  await run(csrSigningController.with({ certFile, keyFile }), tokenController);
  const at = { namespace: 'default', name: 'refused' };
  const heal = proxy.inject({ verb: 'update', name: at.name }, { type: 'refuse', code: 403 });
  await client.create(ServiceAccounts, { metadata: at });
  await createTokenSecret(cluster, at, at.name);
  await submit(cluster, at.name, await kubeletSpec('a'));
  await decide(cluster, at.name);
  await eventually(async () => {
    const events = await cluster.kubectl('get', 'events');
    expect(events).toMatch(/SigningFailed.*refused/);
    expect(events).toMatch(/TokenNotWritten.*status 403/);
  });
  heal();
  await Promise.all([certificateOf(cluster, at.name), tokenIn(cluster, at)]);
});

it('keeps what an admission policy quotes of a Secret out of explain', async () => {
  const at = { namespace: await cluster.namespace(), name: 'quoted' };
  await client.create(ServiceAccounts, { metadata: at });
  await createTokenSecret(cluster, at, at.name, { stringData: { password: 'hush' } });
  const metadata = { name: 'quoting' };
  const kindOf = (kind, plural) =>
    defineResource({ group: 'admissionregistration.k8s.io', version: 'v1', kind, plural });
  const rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['secrets'] };
  await client.create(kindOf('ValidatingAdmissionPolicy', 'validatingadmissionpolicies'), {
    metadata,
    spec: {
      matchConstraints: {
        resourceRules: [{ ...rule, operations: ['UPDATE'], resourceNames: [at.name] }],
      },
      validations: [{ expression: 'false', messageExpression: 'string(object.data.password)' }],
    },
  });
  await client.create(
    kindOf('ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings'),
    {
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  );
  await eventually(() =>
    expect(client.patch(Secrets, at, { stringData: { a: 'b' } })).rejects.toThrow(btoa('hush')),
  );
  const { says, manager } = await run(tokenController);
  await says(Secrets, at, "Policy 'quoting' did not admit it");
  expect(JSON.stringify(manager.explain(Secrets, at))).not.toContain(btoa('hush'));
});
