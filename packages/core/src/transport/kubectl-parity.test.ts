import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createSecureServer } from 'node:http2';
import { createServer as createHttpsServer } from 'node:https';
import { connect as connectTcp } from 'node:net';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { findBinaries } from '@kcm/envtest';
import { stringify } from 'yaml';
import { connect } from '../index.js';
import { issue } from './certificates.fixture.js';

const directory = mkdtempSync(join(tmpdir(), 'kubectl-parity-'));
const ips = ['127.0.0.1', '::1'];
const root = await issue('root');
const namesake = await issue('root');
const expiredRoot = await issue('root', { keyOf: root, lifeMs: -1000 });
const intermediate = await issue('intermediate', { issuer: root });
const leaf = await issue('server', { issuer: intermediate, ips });
const selfSigned = await issue('server', { keyOf: leaf, ips });
const elsewhere = await issue('server', { issuer: root, keyOf: leaf, ips: ['127.0.0.2'] });
const person = await issue('person', { issuer: root, keyOf: leaf, ips });
const hasIpv6 = Object.values(networkInterfaces())
  .flat()
  .some(({ address }) => address === '::1');

const servers = [];
const at = {};
let kubectl;

/** Answers with who the request says it is from. */
function echo({ headers, socket }, reply) {
  const named = Object.entries(headers).filter(([name]) => /^(authorization|impers)/.test(name));
  const certificate = socket.getPeerCertificate?.().subject?.CN;
  reply.end(JSON.stringify({ ...Object.fromEntries(named), certificate }));
}

async function listen(server, host = '127.0.0.1') {
  servers.push(server);
  await once(server.listen(0, host).unref(), 'listening');
  return `${host === '::1' ? '[::1]' : host}:${server.address().port}`;
}

beforeAll(async () => {
  ({ kubectl } = await findBinaries());
  const chain = { key: leaf.key, cert: leaf.cert + intermediate.cert };
  const secure = ({ key, cert }) =>
    createSecureServer({ key, cert, requestCert: true, rejectUnauthorized: false }, echo);
  at.chain = await listen(secure(chain));
  at.selfSigned = await listen(secure(selfSigned));
  at.elsewhere = await listen(secure(elsewhere));
  at.plain = await listen(createServer(echo));
  if (hasIpv6) at.ipv6 = await listen(secure(chain), '::1');
  const proxy = createHttpsServer(chain).on('connect', (_, socket) => {
    const upstream = connectTcp(Number(at.chain.split(':')[1]), '127.0.0.1');
    for (const end of [socket, upstream]) end.on('error', () => end.destroy()).unref();
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(upstream).pipe(socket);
  });
  at.proxy = await listen(proxy);
});
afterAll(() => {
  for (const server of servers) server.close();
  rmSync(directory, { recursive: true });
});

function file(content) {
  const path = join(directory, randomUUID());
  writeFileSync(path, content);
  return path;
}

const data = (...pems) => btoa(pems.map((one) => one.cert ?? one).join(''));
const trusting = (...pems) => ({ 'certificate-authority-data': data(...pems) });
const cluster = (fields = {}) => ({ server: `https://${at.chain}`, ...trusting(root), ...fields });

function config(clusterFields, user = { token: 't' }) {
  return stringify({
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
    clusters: [{ name: 'k', cluster: cluster(clusterFields) }],
    users: [{ name: 'u', user }],
  });
}

/** A plugin that prints `output`, in which `$INFO` is what it was told of the cluster, encoded. */
function plugin(output, fields = {}) {
  const script = `const { cluster } = JSON.parse(process.env.KUBERNETES_EXEC_INFO).spec;
    const sorted = (_, v) => v?.constructor === Object ? Object.fromEntries(Object.entries(v).sort()) : v;
    console.log(process.argv[1].replace('$INFO', encodeURIComponent(JSON.stringify(cluster, sorted))))`;
  const apiVersion = 'client.authentication.k8s.io/v1beta1';
  const text = output({ apiVersion, kind: 'ExecCredential', status: { token: '$INFO' } });
  return { exec: { apiVersion, command: process.execPath, args: ['-e', script, text], ...fields } };
}

async function answers(text) {
  const kubeconfig = file(text);
  const theirs = promisify(execFile)(kubectl, [`--kubeconfig=${kubeconfig}`, 'get', '--raw=/'], {
    env: { HOME: directory },
  }).then(({ stdout }) => JSON.parse(stdout));
  const ours = connect({ kubeconfig, env: {} }).then((client) =>
    client.getPath('/').finally(() => client.close()),
  );
  return Promise.allSettled([theirs, ours]);
}

const withToken = (spelling) => () => config().replace('token: t', `token: ${spelling}`);
const withFlag = (spelling) => () =>
  config({ 'certificate-authority-data': '', flag: 1 }).replace(
    'flag: 1',
    `insecure-skip-tls-verify: ${spelling}`,
  );
const NOT_A_CERTIFICATE = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

describe('the server sees the same from us as from kubectl', () => {
  it.each(
    Object.entries({
      'an intermediate as the authority': () => config(trusting(intermediate)),
      'a pinned leaf': () => config(trusting(leaf)),
      'a pinned self-signed leaf': () =>
        config({ server: `https://${at.selfSigned}`, ...trusting(selfSigned) }),
      'an old authority of the same name first': () => config(trusting(namesake, root)),
      'an old authority of the same name last': () => config(trusting(root, namesake)),
      'an expired copy of the authority': () => config(trusting(expiredRoot, root)),
      'a bundle with remarks, a key and a broken block': () =>
        config(trusting('# old\n', namesake.key, NOT_A_CERTIFICATE, root)),
      'an address as tls-server-name': () =>
        config({ server: `https://${at.elsewhere}`, 'tls-server-name': '127.0.0.2' }),
      ...(hasIpv6 && { 'an IPv6 server': () => config({ server: `https://${at.ipv6}` }) }),
      "an https proxy under the cluster's authority": () =>
        config({ 'proxy-url': `https://${at.proxy}` }),
      'a plain server without a scheme or a user': () =>
        config({ server: at.plain, 'certificate-authority-data': null }, {}),
      'a plain server whose user is not defined': () =>
        config({ server: `http://${at.plain}` }).replace('user: u', 'user: nobody'),
      'a token beside a missing tokenFile': () => config({}, { token: 't', tokenFile: 'missing' }),
      'a token beside an empty tokenFile': () => config({}, { token: 't', tokenFile: file('\n') }),
      'a token beside a tokenFile': () => config({}, { token: 't', tokenFile: file('newer\n') }),
      'a key that is left over': () => config({}, { token: 't', 'client-key': file(person.key) }),
      'a left-over key whose file is missing': () =>
        config({}, { token: 't', 'client-key': 'missing' }),
      'a certificate and key in one file': () => {
        const both = file(person.key + person.cert);
        return config({}, { 'client-certificate': both, 'client-key': both });
      },
      'a password': () => config({}, { username: 'ü', password: 'p:w' }),
      'no names': () =>
        stringify({
          contexts: [{ context: {} }],
          clusters: [{ cluster: cluster() }],
          users: [{ user: { token: 't' } }],
        }),
      'nulls for what is optional': () =>
        config(
          { 'proxy-url': null, 'insecure-skip-tls-verify': null, extensions: null },
          { token: 't', exec: null, 'auth-provider': null, 'as-groups': null, tokenFile: '' },
        ),
      'a plugin that needs its config': () =>
        config(
          { extensions: [{ name: 'client.authentication.k8s.io/exec', extension: 'HERE' }] },
          plugin(JSON.stringify, { provideClusterInfo: true }),
        ).replace('HERE', '{ audience: a, mode: 0644, admin: yes, day: 2024-01-01, l: [1.5, ~] }'),
      'a plugin without a config': () =>
        config({}, plugin(JSON.stringify, { provideClusterInfo: true })),
      'a plugin that prints YAML': () => config({}, plugin(stringify)),
      'a token that looks like a huge number': withToken('12e4567'),
      'a token that looks like a date': withToken('2024-01-01'),
      'a token that looks like a time': withToken('1:30'),
      'a token tagged as text': withToken('!!str 0123'),
      'a token in base64': withToken('!!binary dG9rZW4='),
      'a folded token': withToken('>-\n        a\n        b'),
      'a token with escapes': withToken(String.raw`"\x61\u0062"`),
      'a token given twice': withToken('old\n      token: new'),
      'a merged user': () =>
        `shared: &shared { token: merged }\n${config().replace('token: t', '<<: *shared')}`,
      'y for true': withFlag('y'),
      'ON for true': withFlag('ON'),
      'a directive': () => `%YAML 1.1\n---\n${config()}...\n`,
    }),
  )('with %s', async (_, make) => {
    const [theirs, ours] = await answers(make());
    expect(theirs).toMatchObject({ status: 'fulfilled' });
    expect(ours).toEqual(theirs);
  });
});

it.each(
  Object.entries({
    'another authority of the same name': () => config(trusting(namesake)),
    'an authority that has expired': () => config(trusting(namesake, expiredRoot)),
    'another leaf of the same name and key': () => config(trusting(selfSigned)),
    'no authority': () => config({ 'certificate-authority-data': null }),
    'a certificate for another address': () => config({ server: `https://${at.elsewhere}` }),
  }),
)('neither trusts a server with %s', async (_, make) => {
  const [theirs, ours] = await answers(make());
  expect(theirs.reason.stderr).toContain('x509');
  expect(ours.reason.message).toContain('is not trusted');
});
