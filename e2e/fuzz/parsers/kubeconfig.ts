// It only parses: the text is handed over in memory, and nothing connects or runs a plugin.
import assert from 'node:assert/strict';
import { ConfigError, loadKubeconfig, stringifyJson } from '@kcm/core';
import fc from 'fast-check';
import { stringify } from 'yaml';
import { editsWith } from '../mutation.js';
import { target } from '../target.js';

const SERVER = 'https://127.0.0.1:6443';
const PEM = '-----BEGIN CERTIFICATE-----\n';
/** Words that YAML could take for something else, and which must keep their spelling even unquoted. */
const WORDS = [
  'abc',
  'yes',
  'Off',
  '0123',
  '0x1F',
  '0x_',
  '0b_',
  '1e3',
  '1_000',
  '1:30',
  '2030-01-01',
  '.inf',
  '=',
];

const configWith = (word: string) => ({
  'current-context': 'c',
  contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
  clusters: [
    {
      name: 'k',
      cluster: {
        server: SERVER,
        'certificate-authority-data': btoa(PEM),
        'proxy-url': 'socks5://127.0.0.1:1080',
        extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { a: [1] } }],
      },
    },
  ],
  users: [
    {
      name: 'u',
      user: {
        token: word,
        as: 'someone',
        'as-user-extra': { scope: [word] },
        exec: {
          apiVersion: 'v1',
          command: 'never-run',
          args: [word],
          env: [{ name: 'A', value: word }],
        },
      },
    },
  ],
});
const YAML = stringify(configWith('WORD'));
const STYLES = [
  (word: string) => YAML.replaceAll('WORD', word),
  (word: string) => `\ufeff${YAML.replaceAll('WORD', word)}---\n`.replaceAll('\n', '\r\n'),
  (word: string) => JSON.stringify(configWith(word)),
];
const TOKENS = [
  ...'[]{}:,"\'#|>?-\n ',
  ...['- ', '? ', ': ', '&a ', '*a', '&a [*a]', '<<: ', '<<: *a\n', '---\n', 'null', '\\ud800'],
  ...['!!set ', '!!omap ', '!!binary ', '!!int ', '%YAML 1.2\n'],
];

const inputs = fc
  .tuple(fc.constantFrom(...STYLES), fc.constantFrom(...WORDS), editsWith(TOKENS))
  .map(([style, word, edit]) => {
    const text = edit(style(word));
    return { text, word: text === style(word) ? word : undefined };
  });

export const kubeconfig = target(inputs, async ({ text, word }) => {
  let config;
  try {
    config = await loadKubeconfig({ kubeconfig: { exportConfig: () => text }, env: {} });
  } catch (error) {
    const isAccident = [TypeError, RangeError].some((kind) => error.cause instanceof kind);
    if (word !== undefined || !(error instanceof ConfigError) || isAccident) throw error;
    return;
  }
  const { server, ca, user } = config;
  assert.match(server, /^https?:\/\//);
  // A plugin is given a part of it as JSON.
  stringifyJson(config);
  assert.ok(!Object.hasOwn(user.exec?.env ?? {}, 'undefined'), 'a variable has no name');
  if (word === undefined) return;
  assert.deepEqual(
    [
      server,
      ca,
      user.token,
      user.exec.args,
      user.exec.env,
      user.headers['impersonate-extra-scope'],
    ],
    [SERVER, { text: PEM }, { text: word }, [word], { A: word }, [word]],
  );
});
