import { expect, it } from '@jest/globals';
import { Pods } from '../api/built-in.js';
import { ApiError, isAbsent } from './errors.js';
import { namedSelector, pathOf, withQuery } from './paths.js';

it('keeps a name to one segment and a value to one parameter', () => {
  expect(pathOf(Pods, { namespace: 'n', name: 'a?b#c d:ü' })).toBe(
    '/api/v1/namespaces/n/pods/a%3Fb%23c%20d%3A%C3%BC',
  );
  expect(withQuery('/p', { a: '1&b=2', none: undefined })).toBe('/p?a=1%26b%3D2');
  expect(namedSelector('a,b=c\\')).toBe('metadata.name=a\\,b\\=c\\\\');
});

it.each([
  { namespace: 'n', name: '' },
  { namespace: 'n', name: '..' },
  { namespace: 'n', name: 'a/b' },
  { name: 'a' },
  { namespace: '' },
])('refuses %j, which would address something else', (at) => {
  expect(() => pathOf(Pods, at)).toThrow(TypeError);
});

it.each([
  [{ reason: 'NotFound', details: { name: 'a' } }, true],
  [{ reason: 'NotFound', details: { name: 'its-namespace' } }, false],
  [{ reason: 'NotFound', details: {} }, false],
  ['404 page not found', false],
])('takes the 404 %j to mean absent: %s', (body, absent) => {
  expect(isAbsent(new ApiError(404, body), 'a')).toBe(absent);
});
