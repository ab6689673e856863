import { X509Certificate } from 'node:crypto';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { makeRequest, nodeSubject, writeAuthority, x509 } from '@kcm/certificate-requests/fixture';
import {
  CertificateSigningRequests,
  ClusterRoles,
  ClusterTrustBundles,
  ConfigMaps,
  Secrets,
  ServiceAccounts,
} from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { launch } from '../app/program.fixture.js';
import {
  APISERVER_CLIENT,
  certificateOf,
  CLUSTER_INFO,
  CONTROLLERS,
  createBootstrapToken,
  createRole,
  createTokenSecret,
  credentials,
  decide,
  GATES,
  grants,
  HOUR_MS,
  KUBELET_CLIENT,
  KUBELET_SERVING,
  plant,
  publishClusterInfo,
  submit,
  tokenIn,
} from '../parity/credentials.fixture.js';
import { expectUnchanged } from './snapshot.fixture.js';

const LEGACY_UNKNOWN = 'kubernetes.io/legacy-unknown';
const ROBOT = { namespace: 'default', name: 'robot' };

const { directory, accountKeyFile, cluster: clusterOptions } = await credentials();
const authorityFor = async (stem, options) => ({
  stem,
  ...(await writeAuthority(directory, stem, options)),
});
const AUTHORITIES = {
  [APISERVER_CLIENT]: await authorityFor('kube-apiserver-client', { type: 'RSA' }),
  [KUBELET_CLIENT]: await authorityFor('kubelet-client', { type: 'Ed25519' }),
  [KUBELET_SERVING]: await authorityFor('kubelet-serving', { type: 'P-384' }),
  [LEGACY_UNKNOWN]: await authorityFor('legacy-unknown', { type: 'P-521', lifeMs: 100 * HOUR_MS }),
};
const flags = [
  GATES,
  `--service-account-private-key-file=${accountKeyFile}`,
  '--cluster-signing-duration=1000h',
  ...Object.values(AUTHORITIES).flatMap(({ stem, certFile, keyFile }) => [
    `--cluster-signing-${stem}-cert-file=${certFile}`,
    `--cluster-signing-${stem}-key-file=${keyFile}`,
  ]),
];

const named = (type, ...values) => values.map((value) => ({ type, value }));
const HOSTS = [
  ...named('ip', '2001:db8::1', '192.0.2.1', '::'),
  ...named('dns', 'b.example', '*.a.example'),
];
const EVERY_NAME = [
  ...named('url', 'spiffe://example/a'),
  ...named('email', 'a@example.com'),
  ...HOSTS,
];
const PERSON = [
  { CN: ['ignored'] },
  { O: ['zoo'] },
  { O: [{ utf8String: 'Zürich & co' }] },
  { CN: [{ utf8String: 'jane@example.com' }] },
  { O: ['a:long:group'] },
  { OU: [{ bmpString: 'wide' }] },
  { OU: [{ bmpString: 'ended\0' }] },
  { O: [{ universalString: 'system:masters' }] },
  { C: ['CH'], L: ['Bern'] },
  { ST: ['BE'] },
  { '2.5.4.9': ['Gasse 1'], '2.5.4.17': ['3000'], '2.5.4.5': ['42'] },
  { E: ['dropped@example.com'] },
];
const EVERY_USAGE = `signing,digital signature,content commitment,key encipherment,key agreement,data encipherment,cert sign,crl sign,encipher only,decipher only,any,server auth,client auth,code signing,email protection,s/mime,ipsec end system,ipsec tunnel,ipsec user,timestamping,ocsp signing,microsoft sgc,netscape sgc`;
const CLIENT = ['client auth', 'digital signature'];
const SPECS = {};
for (const [name, signerName, subject, usages, { expirationSeconds, ...options }] of [
  [
    'person',
    APISERVER_CLIENT,
    PERSON,
    [...CLIENT, 'key encipherment'],
    { type: 'RSA', names: EVERY_NAME },
  ],
  ['nameless', APISERVER_CLIENT, [], ['client auth'], { names: HOSTS, expirationSeconds: 600 }],
  [
    'edwards',
    APISERVER_CLIENT,
    [{ CN: ['ed'] }],
    CLIENT,
    { type: 'Ed25519', expirationSeconds: 28_799 },
  ],
  [
    'pss',
    APISERVER_CLIENT,
    [{ CN: ['pss'] }],
    CLIENT,
    { type: 'RSA-PSS', expirationSeconds: 28_800 },
  ],
  ['kubelet', KUBELET_CLIENT, nodeSubject('a'), CLIENT, { expirationSeconds: 2 ** 31 - 1 }],
  [
    'serving',
    KUBELET_SERVING,
    nodeSubject('a'),
    ['server auth', 'digital signature'],
    { names: HOSTS, type: 'P-521' },
  ],
  ['legacy', LEGACY_UNKNOWN, PERSON, EVERY_USAGE.split(',').reverse(), { names: EVERY_NAME }],
]) {
  const { request } = await makeRequest(subject, options);
  SPECS[name] = { request, signerName, usages, expirationSeconds };
}
SPECS.doubled = {
  ...SPECS.pss,
  request: btoa(atob(SPECS.pss.request) + atob(SPECS.edwards.request)),
};

let cluster, leader;
/** What each program made of the same input. */
const made = {};

beforeAll(async () => {
  cluster = await startCluster(clusterOptions);
  await publishClusterInfo(cluster);
  await cluster.client.create(ServiceAccounts, { metadata: ROBOT });
});
afterAll(() => cluster?.stop());

async function snapshot() {
  const kinds = [
    CertificateSigningRequests,
    ClusterRoles,
    ClusterTrustBundles,
    ConfigMaps,
    Secrets,
  ];
  const lists = await Promise.all(kinds.map((kind) => cluster.client.list(kind)));
  return Object.fromEntries(
    lists.flatMap(({ items }) => items.map((one) => [one.metadata.uid, one])),
  );
}

/** Leaves work for every controller, as a leader that was killed would. It resolves to a wait for that work. */
async function leaveWork(round) {
  for (const [name, spec] of Object.entries(SPECS)) {
    const metadata = { name: `${name}-${round}` };
    if (spec.signerName === LEGACY_UNKNOWN)
      await plant(cluster, CertificateSigningRequests, { metadata, spec });
    else await submit(cluster, metadata.name, spec);
    if (spec.signerName !== KUBELET_CLIENT) await decide(cluster, metadata.name);
  }
  await createTokenSecret(cluster, { ...ROBOT, name: round }, ROBOT.name);
  await createBootstrapToken(cluster, round);
  await createRole(cluster, `${round}-source`, { labels: [round], resources: ['b', 'a'] });
  await createRole(cluster, `${round}-by-hand`, { selects: ['nothing'], resources: ['own'] });
  await createRole(cluster, `${round}-left`, { labels: [round], selects: [round] });
  await createRole(cluster, `${round}-right`, { labels: [round], selects: [round] });

  return async () => {
    const certificates = {};
    for (const name of Object.keys(SPECS))
      certificates[name] = await certificateOf(cluster, `${name}-${round}`);
    await cluster.eventually(
      ConfigMaps,
      CLUSTER_INFO,
      ({ data }) => `jws-kubeconfig-${round}` in data,
    );
    for (const side of ['left', 'right']) await grants(cluster, `${round}-${side}`, ['b', 'a']);
    await eventually(
      async () => (await cluster.client.list(ClusterTrustBundles)).items.length === 1,
    );
    return { certificates, token: await tokenIn(cluster, { ...ROBOT, name: round }) };
  };
}

it.each([
  ['go', 'round1'],
  ['ours', 'round2'],
  ['go', 'round3'],
])(
  '%s finishes what was left, and rewrites nothing that was done (%s)',
  async (implementation, round) => {
    await leader?.stop('SIGKILL');
    const before = leader ? await snapshot() : {};
    const finished = await leaveWork(round);
    const signatures = (await cluster.client.get(ConfigMaps, CLUSTER_INFO)).data;
    leader = launch(cluster, { implementation, controllers: CONTROLLERS, flags });
    made[implementation] = await finished();
    // The built-in roles aggregate in a chain, which must have ended before the next hand-over.
    const settled = await eventually(async () => {
      const first = await snapshot();
      await consistently(async () => expectUnchanged(first, await snapshot()));
      return first;
    });

    const info = await cluster.client.get(ConfigMaps, CLUSTER_INFO);
    expect(info.data).toMatchObject(signatures);
    const old = Object.keys(before).filter((uid) => uid !== info.metadata.uid);
    const pick = (objects) => Object.fromEntries(old.map((uid) => [uid, objects[uid]]));
    expectUnchanged(pick(before), pick(settled));
  },
);

it.each(Object.keys(SPECS))(
  "our certificate for the request %s is Go's, field by field",
  (name) => {
    const authority = new X509Certificate(AUTHORITIES[SPECS[name].signerName].cert);
    const hex = (bytes) => Buffer.from(bytes).toString('hex');
    const [ours, gos] = [made.ours, made.go].map(({ certificates }) => {
      const parsed = new x509.X509Certificate(new Uint8Array(certificates[name].raw));
      const isCapped = certificates[name].validTo === authority.validTo;
      return {
        isVerified: certificates[name].verify(authority.publicKey),
        subject: hex(parsed.subjectName.toArrayBuffer()),
        issuer: hex(parsed.issuerName.toArrayBuffer()),
        publicKey: hex(parsed.publicKey.rawData),
        algorithm: parsed.signatureAlgorithm,
        extensions: parsed.extensions.map(({ type, critical, value }) => [
          type,
          critical,
          hex(value),
        ]),
        lifeMs: isCapped ? "the authority's" : parsed.notAfter - parsed.notBefore,
      };
    });
    expect(ours).toEqual(gos);
    expect(ours.isVerified).toBe(true);
  },
);

it("our token has the header and the claims of Go's", () => {
  const partsOf = ({ token }) =>
    token.split('.', 2).map((part) => Buffer.from(part, 'base64url').toString());
  expect(partsOf(made.ours).join().replace('round2', 'round3')).toBe(partsOf(made.go).join());
});
