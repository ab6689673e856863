import { expect, it } from '@jest/globals';
import { ACCOUNT_NAME, ACCOUNT_UID, belongsTo, expiryOf } from './index.js';

const NOON = Date.UTC(2030, 0, 2, 12);

it.each([
  ['', Infinity],
  ['2030-01-02T12:00:00Z', NOON],
  ['2030-01-02T14:30:00+02:30', NOON],
  ['2030-01-02T9:00:00-03:00', NOON],
  ['2030-01-02T12:00:00.500000001Z', NOON + 500],
  ['2030-01-02T12:00:00,5Z', NOON + 500],
  ['2030-01-02', -Infinity],
  ['2030-01-02T12:00:00', -Infinity],
  ['2030-01-02T12:00:00Z\n', -Infinity],
  ['2030-02-30T12:00:00Z', -Infinity],
  ['2030-13-01T12:00:00Z', -Infinity],
  ['2030-01-02T24:00:00Z', -Infinity],
])('the expiration %j is %d', (text, time) => {
  expect(expiryOf({ data: { expiration: btoa(text) } })).toBe(time);
});

it.each([
  ['robot', undefined, true],
  ['robot', '', true],
  ['robot', 'now', true],
  ['robot', 'earlier', false],
  ['other', 'now', false],
])('a token for %s with the uid %j belongs to the account: %s', (name, uid, expected) => {
  const secret = { metadata: { annotations: { [ACCOUNT_NAME]: name, [ACCOUNT_UID]: uid } } };
  expect(belongsTo(secret, { metadata: { name: 'robot', uid: 'now' } })).toBe(expected);
  expect(belongsTo(secret, undefined)).toBe(false);
});
