import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { readRequest } from '@kcm/certificate-requests';
import { makeRequest, nodeSubject, writeAuthority } from '@kcm/certificate-requests/fixture';
import { csrSigningController } from './controller.js';

const directory = mkdtempSync(join(tmpdir(), 'kcm-signing-'));
afterAll(() => rmSync(directory, { recursive: true }));
const { cert, key, certFile, keyFile } = await writeAuthority(directory, 'ca');

function file(name, text) {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

it('runs only if it is given a file', () => {
  expect(csrSigningController.isEnabled).toBe(false);
  expect(csrSigningController.with({ legacyUnknownKeyFile: keyFile }).isEnabled).toBe(true);
});

it('takes a certificate and its key from one file', async () => {
  const both = file('both.pem', cert + key);
  const controller = csrSigningController.with({ certFile: both, keyFile: both });
  await expect(controller.validate()).resolves.toBeUndefined();
});

it.each([
  ['and --cluster-signing-key-file must be given together', { certFile }],
  ['--cluster-signing-kubelet-serving-cert-file and', { kubeletServingKeyFile: keyFile }],
  [
    'kubelet-client-cert-file cannot be given with --cluster-signing-cert-file',
    { certFile, keyFile, kubeletClientCertFile: certFile, kubeletClientKeyFile: keyFile },
  ],
  ['it holds 2 certificates', { certFile: file('two.crt', cert + cert), keyFile }],
  ['it holds no PEM private key', { certFile, keyFile: certFile }],
  ['cannot read --cluster-signing-key-file', { certFile, keyFile: join(directory, 'none') }],
])('stops the manager with: %s', async (reason, values) => {
  await expect(csrSigningController.with(values).validate()).rejects.toThrow(reason);
});

it('checks that a request is signed by its own key', async () => {
  const { isSelfSigned } = await import('./certificate.js');
  const request = await readRequest({ spec: await makeRequest(nodeSubject('a')) });
  expect(await isSelfSigned(request)).toBe(true);
  request.der[request.der.length - 1] ^= 1;
  expect(await isSelfSigned(request)).toBe(false);
});
