import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { parse } from 'yaml';
import { ConfigError } from './errors.js';
import { loadKubeconfig } from './kubeconfig.js';
import { proxyFromEnvironment } from './proxy-environment.js';

const directory = mkdtempSync(join(tmpdir(), 'kubeconfig-'));
afterAll(() => rmSync(directory, { recursive: true }));

let files = 0;
function saved(content) {
  const path = join(directory, `config ${files++}`);
  writeFileSync(path, content);
  return path;
}
const load = (content) => loadKubeconfig({ kubeconfig: saved(content), env: {} });

const CLEAN = `current-context: c
contexts:
- name: c
  context: { cluster: k, user: u }
clusters:
- name: k
  cluster:
    server: https://127.0.0.1:6443/prefix/
    certificate-authority: pki/ca.crt
users:
- name: u
  user:
    token: s3cret
`;

it.each(
  Object.entries({
    clean: CLEAN,
    CRLF: CLEAN.replaceAll('\n', '\r\n'),
    CR: CLEAN.replaceAll('\n', '\r'),
    'a byte-order mark': `\uFEFF${CLEAN}`,
    'UTF-16': Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'),
    JSON: JSON.stringify(parse(CLEAN), null, '\t'),
    'comments and markers': `# mine\n---\n${CLEAN}---\n`,
  }),
)('reads a file saved as %s', async (_how, content) => {
  expect(await load(content)).toMatchObject({
    server: 'https://127.0.0.1:6443/prefix',
    ca: { file: join(directory, 'pki/ca.crt') },
    user: { token: { text: 's3cret' } },
  });
});

it.each([
  ['', 'current-context is not set'],
  [CLEAN.replace('current-context: c', 'current-context: x'), 'there is no context named "x"'],
  [CLEAN.replace('token: s3cret', 'token: "s3cret'), 'is not valid YAML'],
  [CLEAN.replace('https://', 'ftp://'), 'is not an http or https URL'],
  [CLEAN.replace('authority: pki/ca.crt', 'authority-data: s3cret'), 'is not base64-encoded PEM'],
  [`${CLEAN}    auth-provider: { name: gcp }`, 'use an exec credential plugin'],
  [`${CLEAN}    as-groups: [g]`, 'need a user to act as'],
  [`${CLEAN}    exec: { command: c, apiVersion: v, env: [{ value: s3cret }] }`, 'has no name'],
  [`${CLEAN}extensions: &loop [*loop]`, 'an anchor contains an alias of itself'],
  [`${CLEAN}extensions: { [s3cret]: 1 }`, 'a key is a list or a mapping'],
  [`${CLEAN}extensions: ${'['.repeat(300)}${']'.repeat(300)}`, 'nested too deep'],
  [`a:\n  ${'- '.repeat(20_000)}x\n${CLEAN}`, 'nested too deep'],
])(
  'names the cause of a broken file in one line, without its secrets (%#)',
  async (content, cause) => {
    const error = await load(content).catch((caught) => caught);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toContain(cause);
    expect(error.message).not.toMatch(/s3cret|\n/);
  },
);

it.each([
  [CLEAN.replace('user: u', 'user: x'), 'there is no user named "x"', undefined],
  [`${CLEAN}    client-key: k`, 'no client-certificate', { text: 's3cret' }],
])('reads a slip that kubectl reads, and warns of it (%#)', async (content, cause, token) => {
  const { user, warnings } = await load(content);
  expect([user.token, user.key]).toEqual([token, undefined]);
  expect(warnings).toEqual([expect.stringContaining(cause)]);
  expect((await load(CLEAN)).warnings).toBeUndefined();
});

it('merges the files of $KUBECONFIG, the first winning and a missing one ignored', async () => {
  const mine = saved('users: [{ name: u, user: { tokenFile: token } }]');
  const env = { KUBECONFIG: [mine, join(directory, 'missing'), saved(CLEAN)].join(delimiter) };
  expect((await loadKubeconfig({ env })).user.token).toEqual({ file: join(directory, 'token') });
});

it('takes a server in place of the one in the file, unless it is empty', async () => {
  const serverWith = async (server) =>
    (await loadKubeconfig({ kubeconfig: saved(CLEAN), server, env: {} })).server;
  expect([await serverWith('127.0.0.1:1'), await serverWith('')]).toEqual([
    'https://127.0.0.1:1',
    'https://127.0.0.1:6443/prefix',
  ]);
});

it("uses a pod's service account, and otherwise guesses nothing", async () => {
  const env = { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' };
  expect(await loadKubeconfig({ env })).toMatchObject({
    server: 'https://[::1]:6443',
    user: { token: { file: '/var/run/secrets/kubernetes.io/serviceaccount/token' } },
  });
  await expect(loadKubeconfig({ env: { HOME: directory } })).rejects.toThrow(
    'no cluster to talk to',
  );
});

it.each([
  ['https://api.example', '', true],
  ['http://api.example', '', false],
  ['https://127.0.0.1', '', false],
  ['https://api.example', '*', false],
  ['https://api.example', 'other, example', false],
  ['https://example', '.example', true],
  ['https://notexample', 'example', true],
  ['https://api.example:6443', 'api.example:443', true],
  ['https://192.0.2.7', '192.0.2.0/24', false],
  ['https://[2001:db8::1]', '2001:db8::/32', false],
])('for %s with NO_PROXY=%s, HTTPS_PROXY applies: %s', (server, exemptions, applies) => {
  const env = { https_proxy: 'proxy.example:3128', NO_PROXY: exemptions };
  expect(proxyFromEnvironment(server, env)).toBe(applies ? 'http://proxy.example:3128' : undefined);
});

it.each(['0x_', '0b_', '0o_', '0_', '0x_1'])(
  'reads the token %s as it is spelled',
  async (text) => {
    expect((await load(CLEAN.replace('s3cret', text))).user.token).toEqual({ text });
  },
);

it('can name an extra whose key has half a surrogate pair', async () => {
  const { user } = await load(`${CLEAN}    as: a\n    as-user-extra: { "\\ud800": [x] }`);
  expect(user.headers['impersonate-extra-%ef%bf%bd']).toEqual(['x']);
});
