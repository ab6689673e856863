import { expect, it } from '@jest/globals';
import { groundsFor, questionFor } from './grounds.js';

const request = { subject: { commonName: ['system:node:a'] } };

it.each([
  ['system:node:a', ['selfnodeclient', 'nodeclient']],
  ['system:node:b', ['nodeclient']],
  [undefined, ['nodeclient']],
])("%s may have a's certificate by %j", (username, rights) => {
  expect(groundsFor({ username }, request).map(({ subresource }) => subresource)).toEqual(rights);
});

it('asks about all that the apiserver recorded of the requester', () => {
  const rest = { uid: '1', groups: ['a'], extra: { scope: ['b'] } };
  expect(questionFor({ username: 'u', ...rest }, { subresource: 'nodeclient' })).toMatchObject({
    user: 'u',
    ...rest,
    resourceAttributes: { verb: 'create', subresource: 'nodeclient' },
  });
});
