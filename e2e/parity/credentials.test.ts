import { createHash, X509Certificate } from 'node:crypto';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from '@jest/globals';
import { makeRequest, nodeSubject, writeAuthority, x509 } from '@kcm/certificate-requests/fixture';
import {
  CertificateSigningRequests,
  ClusterRoles,
  ClusterTrustBundles,
  conditionOf,
  ConfigMaps,
  PodCertificateRequests,
  Pods,
  Secrets,
  ServiceAccounts,
  TokenReviews,
} from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import {
  ago,
  APISERVER_CLIENT,
  bind,
  bootstrapAt,
  certificateOf,
  CLUSTER_INFO,
  CONTROLLERS,
  createBootstrapToken,
  createRole,
  createRoleCycle,
  createTokenSecret,
  credentials,
  decide,
  discover,
  GATES,
  grants,
  HOUR_MS,
  INVALID_SINCE,
  issued,
  KUBELET_SERVING,
  kubeconfigOf,
  kubeletSpec,
  plant,
  plantLegacyToken,
  publishClusterInfo,
  submit,
  tokenIn,
  trackTokensSince,
} from './credentials.fixture.js';

const { directory, accountKeyFile, cluster: clusterOptions } = await credentials('P-384');
const authority = await writeAuthority(directory, 'common', { type: 'RSA' });
const root = await writeAuthority(directory, 'root');

const LAST_USED = 'kubernetes.io/legacy-token-last-used';
const today = ago(0).slice(0, 10);
const LEGACY_TOKENS = {
  unused: {},
  'long-invalid': { labels: { [INVALID_SINCE]: '2021-01-01', [LAST_USED]: '2020-06-01' } },
  'just-invalid': { labels: { [INVALID_SINCE]: today } },
  used: { labels: { [LAST_USED]: today } },
  'made-by-hand': { isListed: false },
  mounted: {},
  young: { creationTimestamp: ago(HOUR_MS) },
};
const decided = (type, hours) => ({
  conditions: [{ type, status: 'True', lastUpdateTime: ago(hours * HOUR_MS) }],
});
const OLD_REQUESTS = {
  'gone-pending': {},
  'gone-denied': decided('Denied', 1.1),
  'gone-unsigned': decided('Approved', 25),
  'gone-issued': { ...decided('Approved', 1.1), certificate: btoa(root.cert) },
  'kept-denied': decided('Denied', 0.5),
  'kept-unsigned': decided('Approved', 23),
};
let apiServerEndpoint;

const { scenario, difference } = parity({
  controllers: CONTROLLERS,
  cluster: clusterOptions,
  flags: [
    GATES,
    `--cluster-signing-cert-file=${authority.certFile}`,
    `--cluster-signing-key-file=${authority.keyFile}`,
    `--service-account-private-key-file=${accountKeyFile}`,
    `--root-ca-file=${root.certFile}`,
  ],
  async prepare(cluster) {
    appendFileSync(join(cluster.directory, 'ca.crt'), `\n${authority.cert}`);
    apiServerEndpoint = await publishClusterInfo(cluster);
    await trackTokensSince(cluster, '2020-01-01');
    for (const [name, options] of Object.entries(LEGACY_TOKENS)) {
      await plantLegacyToken(
        cluster,
        { namespace: 'default', name },
        { ...options, ca: root.cert },
      );
    }
    const env = [{ name: 'T', valueFrom: { secretKeyRef: { name: 'mounted', key: 'token' } } }];
    await cluster.client.create(Pods, {
      metadata: { namespace: 'default', name: 'user' },
      spec: { containers: [{ name: 'app', image: 'app', env }] },
    });
    const spec = { ...(await kubeletSpec('old')), signerName: 'example.com/other' };
    for (const [name, status] of Object.entries(OLD_REQUESTS)) {
      const metadata = { name, creationTimestamp: ago(26 * HOUR_MS) };
      await plant(cluster, CertificateSigningRequests, { metadata, spec, status });
    }
    for (const minutes of [5, 16]) {
      const metadata = { namespace: 'default', name: `aged-${minutes}` };
      await plant(cluster, PodCertificateRequests, {
        metadata: { ...metadata, creationTimestamp: ago(minutes * 60_000) },
        spec: { signerName: 'example.com/pods' },
      });
    }
  },
});

const gone = (cluster, kind, at) =>
  eventually(async () => (await cluster.client.get(kind, at)) === undefined);

describe('certificate requests', () => {
  const ROLE = 'system:certificates.k8s.io:certificatesigningrequests';
  const statusOf = async ({ client }, name) =>
    (await client.get(CertificateSigningRequests, { name })).status;

  async function requester(cluster, name, role) {
    await bind(cluster, name, 'system:node-bootstrapper');
    if (role) await bind(cluster, name, `${ROLE}:${role}`);
    const user = await cluster.user(name);
    return (csr, spec) => eventually(() => submit(user, csr, spec));
  }

  scenario('a new node gets a certificate that the apiserver accepts', async ({ cluster }) => {
    const { key, request } = await makeRequest(nodeSubject('new'));
    const ask = await requester(cluster, 'bootstrapper', 'nodeclient');
    await ask('new-node', { ...(await kubeletSpec('new')), request });
    const certificate = await certificateOf(cluster, 'new-node');
    expect((await statusOf(cluster, 'new-node')).conditions).toMatchObject([
      {
        type: 'Approved',
        status: 'True',
        reason: 'AutoApproved',
        message: 'Auto approving kubelet client certificate after SubjectAccessReview.',
      },
    ]);

    const config = kubeconfigOf(cluster);
    config.users[0].user = {
      'client-certificate-data': btoa(certificate.toString()),
      'client-key-data': btoa(key),
    };
    const kubeconfig = join(directory, 'node.conf');
    writeFileSync(kubeconfig, JSON.stringify(config));
    await eventually(async () => {
      const who = await cluster.kubectl('auth', 'whoami', `--kubeconfig=${kubeconfig}`);
      expect(who).toMatch(/system:node:new\n[^]*system:nodes/);
    });
  });

  scenario("a node may renew its own certificate, and not another's", async ({ cluster }) => {
    const ask = await requester(cluster, 'system:node:self', 'selfnodeclient');
    await ask('of-another', await kubeletSpec('another'));
    await ask('renewal', await kubeletSpec('self'));
    await certificateOf(cluster, 'renewal');
    expect((await statusOf(cluster, 'renewal')).conditions[0].message).toBe(
      'Auto approving self kubelet client certificate after SubjectAccessReview.',
    );
    await consistently(async () => !(await statusOf(cluster, 'of-another'))?.conditions);
  });

  scenario('approval waits for the right', async ({ cluster }) => {
    const ask = await requester(cluster, 'late');
    await ask('late', await kubeletSpec('late'));
    await consistently(async () => !(await statusOf(cluster, 'late'))?.conditions);
    await bind(cluster, 'late', `${ROLE}:nodeclient`);
    await certificateOf(cluster, 'late');
  });

  const names = [{ type: 'dns', value: 'node.example' }];
  const serving = { signerName: KUBELET_SERVING, usages: ['digital signature', 'server auth'] };

  scenario('nothing else is approved, even for an administrator', async ({ cluster }) => {
    await submit(cluster, 'serving', { ...(await kubeletSpec('a', { names })), ...serving });
    await submit(cluster, 'with-names', await kubeletSpec('a', { names }));
    await consistently(async () => {
      expect((await statusOf(cluster, 'serving'))?.conditions).toBeUndefined();
      expect((await statusOf(cluster, 'with-names'))?.conditions).toBeUndefined();
    });
  });

  scenario('a denied request is not signed', async ({ cluster }) => {
    await submit(cluster, 'denied', { ...(await kubeletSpec('a', { names })), ...serving });
    await decide(cluster, 'denied', 'Denied');
    await consistently(async () => !(await statusOf(cluster, 'denied')).certificate);
  });

  scenario("a request that breaks its signer's rules fails", async ({ cluster }) => {
    const person = await makeRequest([{ CN: ['person'] }], { names });
    const specs = {
      'no-host': { ...(await kubeletSpec('a')), ...serving },
      'no-node': { request: person.request, ...serving },
      'a-host': await kubeletSpec('a', { names }),
      'a-ca': {
        request: person.request,
        signerName: APISERVER_CLIENT,
        usages: ['client auth', 'cert sign'],
      },
    };
    for (const [name, spec] of Object.entries(specs)) {
      await submit(cluster, name, spec);
      await decide(cluster, name);
      await cluster.eventually(CertificateSigningRequests, { name }, (csr) => {
        expect(conditionOf(csr, 'Failed')).toMatchObject({ reason: 'SignerValidationFailure' });
        expect(csr.status.certificate).toBeUndefined();
      });
    }
  });

  scenario(
    'a request cannot make itself an authority or give itself a uid',
    async ({ cluster }) => {
      const { request } = await makeRequest([{ CN: ['eve'] }, { '1.3.6.1.4.1.57683.2': ['uid'] }], {
        extensions: [new x509.BasicConstraintsExtension(true, 3, true)],
      });
      const spec = { request, signerName: APISERVER_CLIENT, usages: ['client auth'] };
      const certificate = await issued(cluster, 'eve', spec);
      expect([certificate.ca, certificate.subject]).toEqual([false, 'CN=eve']);
      expect(certificate.verify(new X509Certificate(authority.cert).publicKey)).toBe(true);
    },
  );

  difference('old requests are cleared at once, unsigned ones too', async ({ cluster }) => {
    await eventually(async () => {
      const { items } = await cluster.client.list(CertificateSigningRequests);
      const left = items
        .map(({ metadata }) => metadata.name)
        .filter((name) => name in OLD_REQUESTS);
      expect(left).toEqual(['kept-denied', 'kept-unsigned']);
    });
  });

  difference('a request goes at the moment that it is due', async ({ cluster }) => {
    await submit(cluster, 'due', { ...(await kubeletSpec('a')), signerName: 'example.com/other' });
    await decide(cluster, 'due', 'Denied', ago(HOUR_MS - 3000));
    await gone(cluster, CertificateSigningRequests, { name: 'due' });
  });

  difference('an old PodCertificateRequest goes at once', async ({ cluster }) => {
    await gone(cluster, PodCertificateRequests, { namespace: 'default', name: 'aged-16' });
    await cluster.eventually(PodCertificateRequests, { namespace: 'default', name: 'aged-5' });
  });
});

describe('service account tokens', () => {
  scenario(
    'a Secret gets a token that works, and goes with its account',
    async ({ cluster, namespace }) => {
      const { client } = cluster;
      const at = { namespace, name: 'robot' };
      const account = await client.create(ServiceAccounts, { metadata: at });
      await createTokenSecret(cluster, at, 'robot', { stringData: { mine: 'kept' } });
      const token = await tokenIn(cluster, at);
      const { data, metadata } = await client.get(Secrets, at);
      expect([data['ca.crt'], data.namespace, data.mine].map(atob)).toEqual([
        root.cert,
        namespace,
        'kept',
      ]);
      expect(metadata.annotations['kubernetes.io/service-account.uid']).toBe(account.metadata.uid);
      const { user } = await client.review(TokenReviews, { spec: { token } });
      expect(user.username).toBe(`system:serviceaccount:${namespace}:robot`);

      await client.patch(Secrets, at, { data: { 'ca.crt': btoa('stale') } });
      await cluster.eventually(Secrets, at, (secret) => expect(secret.data).toEqual(data));

      await client.delete(ServiceAccounts, at);
      await gone(cluster, Secrets, at);
    },
  );

  scenario(
    'a Secret for a missing or earlier account is deleted',
    async ({ cluster, namespace }) => {
      await cluster.client.create(ServiceAccounts, { metadata: { namespace, name: 'robot' } });
      await createTokenSecret(cluster, { namespace, name: 'missing' }, 'nobody');
      await createTokenSecret(cluster, { namespace, name: 'earlier' }, 'robot', { uid: 'earlier' });
      for (const name of ['missing', 'earlier']) await gone(cluster, Secrets, { namespace, name });
    },
  );

  scenario('an account stops listing a deleted token', async ({ cluster, namespace }) => {
    const at = { namespace, name: 'robot' };
    const secrets = [{ name: 'robot' }, { name: 'other' }];
    await cluster.client.create(ServiceAccounts, { metadata: at, secrets });
    await createTokenSecret(cluster, at, 'robot');
    await tokenIn(cluster, at);
    await cluster.client.delete(Secrets, at);
    await cluster.eventually(ServiceAccounts, at, (account) => {
      expect(account.secrets).toEqual([{ name: 'other' }]);
    });
  });

  scenario('only generated tokens that nothing uses are retired', async ({ cluster }) => {
    const check = async () => {
      const { items } = await cluster.client.list(Secrets, { namespace: 'default' });
      const dates = items.map(({ metadata }) => [metadata.name, metadata.labels?.[INVALID_SINCE]]);
      expect(dates).toEqual([
        ['just-invalid', today],
        ['made-by-hand', undefined],
        ['mounted', undefined],
        ['unused', expect.stringMatching(/^\d{4}-\d\d-\d\d$/)],
        ['used', undefined],
        ['young', undefined],
      ]);
    };
    await eventually(check);
    await consistently(check);
  });
});

describe('bootstrap tokens', () => {
  const isSigned = async ({ client }, id) =>
    `jws-kubeconfig-${id}` in (await client.get(ConfigMaps, CLUSTER_INFO)).data;

  scenario(
    "kubeadm's discovery accepts the signature, with the right token alone",
    async ({ cluster }) => {
      await createBootstrapToken(cluster, 'joinme');
      await eventually(() => isSigned(cluster, 'joinme'));
      const publicKey = new X509Certificate(cluster.tls.ca).publicKey.export({
        type: 'spki',
        format: 'der',
      });
      const caCertHashes = [`sha256:${createHash('sha256').update(publicKey).digest('hex')}`];
      const joining = (token) =>
        discover(cluster, directory, { token, apiServerEndpoint, caCertHashes });
      expect(await joining('joinme.0123456789abcdef')).toMatch(
        /signature and contents are valid and TLS certificate validates against pinned roots[^]*kubeadm-config/,
      );
      expect(await joining('joinme.ffffffffffffffff')).toMatch(/failed to verify JWS signature/);
    },
  );

  scenario('a signature goes with its token, and needs the usage', async ({ cluster }) => {
    await createBootstrapToken(cluster, 'nosign', { 'usage-bootstrap-signing': 'false' });
    await createBootstrapToken(cluster, 'signer');
    await eventually(() => isSigned(cluster, 'signer'));
    expect(await isSigned(cluster, 'nosign')).toBe(false);
    await cluster.client.delete(Secrets, bootstrapAt('signer'));
    await eventually(async () => !(await isSigned(cluster, 'signer')));
  });

  scenario(
    'a token is deleted when it expires, or if its expiration is no time',
    async ({ cluster }) => {
      await createBootstrapToken(cluster, 'future', { expiration: '2999-01-01T00:00:00+02:00' });
      await createBootstrapToken(cluster, 'notime', { expiration: 'tomorrow' });
      await createBootstrapToken(cluster, 'expire', { expiration: ago(-3000) });
      for (const id of ['notime', 'expire']) await gone(cluster, Secrets, bootstrapAt(id));
      await cluster.eventually(Secrets, bootstrapAt('future'));
    },
  );
});

scenario(
  "the apiserver's signer has one ClusterTrustBundle, which is kept as published",
  async ({ cluster }) => {
    const { client } = cluster;
    const signerName = 'kubernetes.io/kube-apiserver-serving';
    const prefix = 'kubernetes.io:kube-apiserver-serving:';
    const name = prefix + createHash('sha256').update(root.cert).digest('hex').slice(0, 24);
    const published = () =>
      eventually(async () => {
        const { items } = await client.list(ClusterTrustBundles);
        expect(items.map(({ metadata, spec }) => [metadata.name, spec])).toEqual([
          [name, { signerName, trustBundle: root.cert }],
        ]);
      });
    await published();
    const spec = { signerName, trustBundle: authority.cert };
    await client.create(ClusterTrustBundles, { metadata: { name: `${prefix}old` }, spec });
    await client.patch(ClusterTrustBundles, { name }, { spec });
    await published();
    await client.delete(ClusterTrustBundles, { name });
    await published();
  },
);

describe('aggregated roles', () => {
  scenario(
    'rules come by selector, then by name, each once, and follow their sources',
    async ({ cluster }) => {
      await createRole(cluster, 'order-b', { labels: ['first'], resources: ['b', 'shared'] });
      await createRole(cluster, 'order-C', { labels: ['first'], resources: ['c'] });
      await createRole(cluster, 'order-a', { labels: ['second'], resources: ['shared', 'a'] });
      await createRole(cluster, 'order', {
        labels: ['first', 'outer'],
        selects: ['first', 'second'],
        resources: ['own'],
      });
      await createRole(cluster, 'outer', { selects: ['outer'] });
      await grants(cluster, 'outer', ['c', 'b', 'shared', 'a']);
      const outer = await cluster.kubectl(
        'get',
        'clusterrole/outer',
        '-ojson',
        '--show-managed-fields',
      );
      expect(JSON.parse(outer).metadata.managedFields).toContainEqual(
        expect.objectContaining({
          manager: 'clusterrole-aggregation-controller',
          operation: 'Apply',
        }),
      );

      await cluster.client.patch(ClusterRoles, { name: 'order-b' }, { metadata: { labels: null } });
      await grants(cluster, 'outer', ['c', 'shared', 'a']);
      for (const name of ['order-a', 'order-C'])
        await cluster.client.delete(ClusterRoles, { name });
      await grants(cluster, 'outer', []);
    },
  );

  difference('roles that select each other lose a right with its source', async ({ cluster }) => {
    await createRoleCycle(cluster);
    await cluster.client.delete(ClusterRoles, { name: 'source' });
    for (const name of ['left', 'right']) await grants(cluster, name, []);
  });

  scenario(
    'a role that is offered no rules keeps its own, and hands them on',
    async ({ cluster }) => {
      await createRole(cluster, 'blank', { labels: ['blank'] });
      await createRole(cluster, 'hand-a', {
        labels: ['hand'],
        selects: ['nothing'],
        resources: ['a'],
      });
      await createRole(cluster, 'hand-b', {
        labels: ['hand'],
        selects: ['blank'],
        resources: ['b'],
      });
      await createRole(cluster, 'hands', { selects: ['hand'] });
      await grants(cluster, 'hands', ['a', 'b']);
      await consistently(async () => {
        const roles = ['hand-a', 'hand-b'].map((name) =>
          cluster.client.get(ClusterRoles, { name }),
        );
        expect(await Promise.all(roles)).toMatchObject([{ rules: [{}] }, { rules: [{}] }]);
      });
    },
  );

  difference('a restored role loses a right with its last source', async ({ cluster }) => {
    await createRole(cluster, 'last', { labels: ['last'], resources: ['secrets'] });
    await createRole(cluster, 'restored', { selects: ['last'], resources: ['secrets'] });
    // Once a later role has its rules, the restored one has been seen with its source.
    await createRole(cluster, 'later', { selects: ['last'] });
    await grants(cluster, 'later', ['secrets']);
    await cluster.client.delete(ClusterRoles, { name: 'last' });
    await grants(cluster, 'restored', []);
  });
});
