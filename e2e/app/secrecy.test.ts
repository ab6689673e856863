import { createPrivateKey } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { writeAuthority } from '@kcm/certificate-requests/fixture';
import { controllers } from '@kcm/controllers';
import { ConfigMaps, Secrets, ServiceAccounts } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import {
  ago,
  bootstrapAt,
  certificateOf,
  CLUSTER_INFO,
  createBootstrapToken,
  createTokenSecret,
  credentials,
  decide,
  GATES,
  HOUR_MS,
  INVALID_SINCE,
  kubeletSpec,
  plantLegacyToken,
  publishClusterInfo,
  submit,
  tokenIn,
  trackTokensSince,
} from '../parity/credentials.fixture.js';
import { launch, launchServing, loginIn, runProgram } from './program.fixture.js';

const { directory, accountKey, accountKeyFile, cluster: clusterOptions } = await credentials();
const authority = await writeAuthority(directory, 'ca');
const other = await writeAuthority(directory, 'other');
const signing = (certFile, keyFile) => [
  `--cluster-signing-cert-file=${certFile}`,
  `--cluster-signing-key-file=${keyFile}`,
];
const options = {
  controllers: controllers.map(({ name }) => name),
  flags: [
    '-v=10',
    GATES,
    ...signing(authority.certFile, authority.keyFile),
    `--service-account-private-key-file=${accountKeyFile}`,
  ],
};

const inDefault = (name) => ({ namespace: 'default', name });
/** Every planted value holds this. */
const MARK = 'hush4u7x';
const secrets = [MARK, ...[accountKey, authority.key, other.key].flatMap(piecesOf)];
let cluster;

function piecesOf(pem) {
  const { d } = createPrivateKey(pem).export({ format: 'jwk' });
  return [d, ...pem.split('\n').filter((line) => line.length === 64)];
}

/** A secret as it is, in hexadecimal, and at each of its three possible places in base64. */
function spellingsOf(secret) {
  const shifted = ['', ' ', '  '].map((pad) =>
    btoa(pad + secret).slice(
      Math.ceil((pad.length * 4) / 3),
      Math.floor(((pad.length + secret.length) * 4) / 3),
    ),
  );
  return [secret, Buffer.from(secret).toString('hex'), ...shifted];
}

function expectNoSecretIn(output) {
  const spellings = secrets.flatMap(spellingsOf);
  expect(output.split('\n').filter((line) => spellings.some((one) => line.includes(one)))).toEqual(
    [],
  );
}

beforeAll(async () => {
  cluster = await startCluster(clusterOptions);
  const { client } = cluster;
  secrets.push(loginIn(cluster.managerKubeconfig).token);
  await publishClusterInfo(cluster);
  await trackTokensSince(cluster, '2020-01-01');
  await client.create(ServiceAccounts, { metadata: inDefault('robot') });

  const stringData = { password: MARK };
  await createTokenSecret(cluster, inDefault('empty'), 'robot', { stringData });
  await createTokenSecret(cluster, inDefault('stale'), 'robot', { stringData: { token: MARK } });
  await createTokenSecret(cluster, inDefault('frozen'), 'robot', { stringData, immutable: true });
  await createTokenSecret(cluster, inDefault('orphan'), 'nobody', { stringData: { token: MARK } });
  // kubectl copies a Secret's values into an annotation.
  const annotations = {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({ stringData }),
  };
  await client.patch(Secrets, inDefault('empty'), { metadata: { annotations } });
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'gone', uid: 'gone' }];
  await client.create(Secrets, {
    metadata: { ...inDefault('garbage'), annotations, ownerReferences },
    stringData,
  });

  const legacy = { token: MARK, ca: cluster.tls.ca };
  await plantLegacyToken(cluster, inDefault('unused'), legacy);
  await plantLegacyToken(cluster, inDefault('invalid'), {
    ...legacy,
    labels: { [INVALID_SINCE]: '2021-01-01' },
  });
  const token = { 'token-secret': MARK + MARK };
  await createBootstrapToken(cluster, 'signer', token);
  await createBootstrapToken(cluster, 'oldone', { ...token, expiration: ago(HOUR_MS) });
  await createBootstrapToken(cluster, 'muddle', { 'token-id': MARK, expiration: MARK });
  await submit(cluster, 'approved', await kubeletSpec('a'));
  await decide(cluster, 'approved');
  await submit(cluster, 'pending', await kubeletSpec('b'));
});
afterAll(() => cluster?.stop());

/** What the server of a manager says about every planted object. */
async function pagesOf({ get }) {
  const objects = [
    ...['empty', 'stale', 'frozen', 'unused'].map((name) => ({
      kind: 'secret',
      ...inDefault(name),
    })),
    { kind: 'secret', ...bootstrapAt('signer') },
    { kind: 'configmap', ...CLUSTER_INFO },
    { kind: 'csr', name: 'approved' },
  ];
  const paths = [
    ...objects.map((query) => `/debug/explain?${new URLSearchParams(query)}`),
    '/debug/controllers/garbagecollector/graph',
    '/debug/health',
    '/metrics',
  ];
  const pages = await Promise.all(paths.map((path) => get(path, loginIn(cluster.kubeconfig))));
  expect(pages.map(({ code }) => code)).toEqual(paths.map(() => 200));
  return pages.map(({ body }) => body).join('\n');
}

it('finds a secret in each spelling', () => {
  for (const text of [MARK, btoa(MARK), btoa(`a${MARK}`), btoa(`ab${MARK}c`), authority.key]) {
    expect(() => expectNoSecretIn(text)).toThrow();
  }
});

it('a dry run reports each write, signs nothing and shows no secret', async () => {
  // The controllers' accounts do not exist yet, and a dry run makes none.
  const manager = await launchServing(cluster, {
    ...options,
    kubeconfig: cluster.kubeconfig,
    flags: [...options.flags, '--dry-run', '--use-service-account-credentials=false'],
  });
  for (const write of [
    'update secrets default/empty',
    'update secrets default/stale',
    'delete secrets default/orphan',
    'delete secrets default/garbage',
    'patch secrets default/unused',
    'delete secrets default/invalid',
    'delete secrets kube-system/bootstrap-token-oldone',
    'update configmaps kube-public/cluster-info',
    'update certificatesigningrequests.certificates.k8s.io/approval pending',
    'update certificatesigningrequests.certificates.k8s.io/status approved',
    'create clustertrustbundles.certificates.k8s.io',
    'apply clusterroles.rbac.authorization.k8s.io view',
  ]) {
    await manager.says(`would ${write}`);
  }
  const pages = await pagesOf(manager);
  await manager.stop();
  expectNoSecretIn(pages + manager.output());
  expect(manager.output()).toContain(`certificate: ${btoa('a dry run signs nothing')}`);
  expect((await cluster.client.get(Secrets, inDefault('empty'))).data.token).toBeUndefined();
});

it('a real run shows no secret in its log, events, metrics or explanations', async () => {
  const manager = await launchServing(cluster, options);
  const token = await tokenIn(cluster, inDefault('empty'));
  await certificateOf(cluster, 'pending');
  await cluster.eventually(ConfigMaps, CLUSTER_INFO, ({ data }) => 'jws-kubeconfig-signer' in data);
  for (const name of ['orphan', 'invalid', 'garbage']) {
    await eventually(async () => !(await cluster.client.get(Secrets, inDefault(name))));
  }
  const events = await eventually(async () => {
    const text = await cluster.kubectl('get', 'events', '--all-namespaces', '--output=yaml');
    return text.includes('TokenNotWritten') && text;
  });
  const pages = await pagesOf(manager);
  await manager.stop();

  secrets.push(token.split('.')[2]);
  expectNoSecretIn(events + pages + manager.output());
  // Every JWT and JWS, the controllers' own credentials among them, begins in this way.
  expect(events + pages + manager.output()).not.toContain('eyJhbGci');
  expect(pages).toContain('it is immutable');
  expect(pages).toMatch(/^clustertrustbundle_publisher_sync_total\{code="200"\}/m);
});

const damaged = join(directory, 'damaged.key');
writeFileSync(damaged, authority.key.replace('MI', 'AA'));

it.concurrent.each([
  [signing(authority.certFile, other.keyFile), /key-file ".*other.key" is not the key of/],
  [signing(authority.keyFile, authority.keyFile), /cert-file ".*": it holds no PEM certificate/],
  [[`--service-account-private-key-file=${damaged}`], /damaged.key": its private key is damaged/],
  [
    [`--service-account-private-key-file=${accountKeyFile}`, `--root-ca-file=${damaged}`],
    /--root-ca-file/,
  ],
])(
  'a key file that cannot work stops the manager, and is not quoted (%#)',
  async (flags, reason) => {
    const { status, stdout, stderr } = await runProgram(
      `--kubeconfig=${cluster.managerKubeconfig}`,
      '--controllers=csrsigning,serviceaccount-token',
      '--secure-port=0',
      '-v=10',
      ...flags,
    );
    expect([status, stderr]).toEqual([1, expect.stringMatching(reason)]);
    expectNoSecretIn(stdout + stderr);
  },
);

it('a controller that is given no key does not run, and the manager does', async () => {
  const manager = launch(cluster, {
    controllers: ['csrsigning', 'serviceaccount-token', 'csrcleaner'],
  });
  await manager.says(
    /Controllers started controllers="?certificatesigningrequest-cleaner-controller\b(?!,)/,
  );
  expect(manager.output().match(/Controller skipped.*/g)).toEqual([
    expect.stringMatching(/it needs --(cluster-signing-cert|service-account-private-key)-file/),
    expect.stringMatching(/it needs --(cluster-signing-cert|service-account-private-key)-file/),
  ]);
  expect(await manager.stop()).toBe(0);
});
