import { createHmac } from 'node:crypto';
import { expect, it } from '@jest/globals';
import { isSignature, sign } from './signature.js';
import { signingTokenIn } from './signing-tokens.js';

function tokenWith(values = {}, name = 'bootstrap-token-abcdef') {
  const usual = {
    'token-id': 'abcdef',
    'token-secret': 'secret',
    'usage-bootstrap-signing': 'true',
  };
  const entries = Object.entries({ ...usual, ...values }).map(([key, text]) => [key, btoa(text)]);
  return signingTokenIn({ metadata: { name }, data: Object.fromEntries(entries) }, 1000);
}

it.each([
  ['its name', {}, 'bootstrap-token-abcdefg'],
  ['its token-id', { 'token-id': 'fedcba' }, undefined],
  ['no token-secret', { 'token-secret': '' }, undefined],
  ['usage-bootstrap-signing', { 'usage-bootstrap-signing': 'True' }, undefined],
  ['expired', { expiration: '1970-01-01T00:00:01Z' }, undefined],
])('a token signs nothing: %s', (reason, values, name) => {
  expect(tokenWith(values, name)).toContain(reason);
});

it('keeps only the very signature that it would make', async () => {
  const token = tokenWith();
  const header = Buffer.from('{"alg":"HS256","kid":"abcdef"}').toString('base64url');
  const payload = Buffer.from('contént').toString('base64url');
  const mac = createHmac('sha256', 'secret').update(`${header}.${payload}`).digest('base64url');
  const signature = await sign('contént', token);
  expect(signature).toBe(`${header}..${mac}`);
  expect(await isSignature(signature, 'contént', token)).toBe(true);
  expect(await isSignature(signature, 'edited', token)).toBe(false);
  expect(await isSignature(signature, 'contént', tokenWith({ 'token-secret': 'new' }))).toBe(false);
  for (const text of ['', `${signature}=`, `${signature}\n`]) {
    expect(await isSignature(text, 'contént', token)).toBe(false);
  }
});
