import { generateKeyPairSync, sign } from 'node:crypto';
import { expect } from '@jest/globals';
import { APISERVER_CLIENT, issued } from '../../parity/credentials.fixture.js';
import { page } from '../page.js';

const { row } = page('certificates', {
  controllers: ['csrsigning'],
  prepare: ({ directory }) => [
    `--cluster-signing-cert-file=${directory}/ca.crt`,
    `--cluster-signing-key-file=${directory}/ca.key`,
  ],
});

const hex = (text) => Buffer.from(text, 'hex');
function tagged(tag, parts, { longForm = false } = {}) {
  const body = Buffer.concat(parts);
  const length = body.length < 128 && !longForm ? [body.length] : [0x81, body.length];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}
const sequence = (...parts) => tagged(0x30, parts);

/** A request for the name `a.example`. DER forbids the long form for a length this short. */
function requestWith({ longForm }) {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const names = sequence(tagged(0x82, [Buffer.from('a.example')]));
  const extensions = tagged(0x30, [sequence(hex('0603551d11'), tagged(4, [names]))], { longForm });
  const info = sequence(
    hex('020100'),
    sequence(tagged(0x31, [sequence(hex('0603550403'), tagged(0x0c, [Buffer.from('a')]))])),
    publicKey.export({ type: 'spki', format: 'der' }),
    tagged(0xa0, [sequence(hex('06092a864886f70d01090e'), tagged(0x31, [extensions]))]),
  );
  const signature = tagged(3, [hex('00'), sign('sha256', info, privateKey)]);
  const der = sequence(info, sequence(hex('06082a8648ce3d040302')), signature).toString('base64');
  return btoa(`-----BEGIN CERTIFICATE REQUEST-----\n${der}\n-----END CERTIFICATE REQUEST-----\n`);
}

row('A request whose extensions are not DER', async ({ cluster }) => {
  async function namesFor(name, form) {
    const spec = { signerName: APISERVER_CLIENT, usages: ['client auth'] };
    return (await issued(cluster, name, { ...spec, request: requestWith(form) })).subjectAltName;
  }
  expect(await namesFor('strict', { longForm: false })).toBe('DNS:a.example');
  expect(await namesFor('loose', { longForm: true })).toBeUndefined();
});
