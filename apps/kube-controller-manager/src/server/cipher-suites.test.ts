import { getCiphers } from 'node:tls';
import { expect, it } from '@jest/globals';
import { openSslCiphers } from './cipher-suites.js';

it.each([
  ['TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256', 'ECDHE-ECDSA-AES128-GCM-SHA256'],
  ['TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA', 'ECDHE-RSA-AES256-SHA'],
  ['TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305', 'ECDHE-RSA-CHACHA20-POLY1305'],
  ['TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256', 'ECDHE-ECDSA-CHACHA20-POLY1305'],
  ['TLS_RSA_WITH_AES_256_GCM_SHA384', 'AES256-GCM-SHA384'],
])('spells %s as OpenSSL does', (name, spelled) => {
  expect(openSslCiphers([name])?.split(':').at(-1)).toBe(spelled);
  expect(getCiphers()).toContain(spelled.toLowerCase());
});

it('refuses a suite that is unknown or broken', () => {
  expect(() => openSslCiphers(['ALL'])).toThrow('ALL is not a cipher suite');
  expect(() => openSslCiphers(['TLS_RSA_WITH_RC4_128_SHA'])).toThrow('not supported');
});
