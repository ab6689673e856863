import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterAll, expect, it } from '@jest/globals';
import { ConfigError } from '@kcm/core';
import { readBundle } from './root-ca.js';

const directory = mkdtempSync(join(tmpdir(), 'bundle-'));
const pem = (type) => `-----BEGIN ${type}-----\nAAAA\n-----END ${type}-----\n`;
const good = `# Two roots\n${rootCertificates[0]}\n${rootCertificates[1]}\n`;
afterAll(() => rmSync(directory, { recursive: true }));

function read(name, text) {
  const path = join(directory, name);
  if (text !== undefined) writeFileSync(path, text);
  return readBundle(path);
}

it('returns a bundle byte for byte', async () => {
  expect(await read('good', good)).toBe(good);
});

it.each([
  ['missing', undefined, /ENOENT/],
  ['empty', '', /no PEM certificate/],
  ['damaged', good + pem('CERTIFICATE'), /asn1|encoding|decoder/i],
  ['secret', good + pem('EC PRIVATE KEY'), /private key/],
])('refuses a file that is %s, naming the flag', async (name, text, cause) => {
  const error = await read(name, text).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.message).toMatch(/^--root-ca-file "/);
  expect(error.message).toMatch(cause);
});
