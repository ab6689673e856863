import { createPrivateKey, X509Certificate } from 'node:crypto';
import { expect, it } from '@jest/globals';
import { selfSigned } from './self-signed.js';

it('makes a certificate that OpenSSL verifies, for each name and form of address', async () => {
  const addresses = [
    '127.0.0.1',
    '::1',
    'fd00::',
    'fd00:1::a:b',
    '1:2:3:4:5:6:7:8',
    '::ffff:10.0.0.1',
  ];
  const { cert, key } = await selfSigned(['localhost', ...addresses], Date.now());
  const certificate = new X509Certificate(cert);
  expect(certificate.verify(certificate.publicKey)).toBe(true);
  expect(certificate.checkPrivateKey(createPrivateKey(key))).toBe(true);
  expect(certificate.checkHost('localhost')).toBe('localhost');
  expect([...addresses, '127.0.0.2'].filter((one) => certificate.checkIP(one))).toEqual(addresses);
});

it('is good for a year, also across 2050, where the form of a time changes', async () => {
  const { validFrom, validTo } = new X509Certificate(
    (await selfSigned(['a'], Date.UTC(2049, 5, 1, 1))).cert,
  );
  expect([validFrom, validTo].map(Date.parse)).toEqual([
    Date.UTC(2049, 5, 1),
    Date.UTC(2050, 5, 1, 1),
  ]);
});
