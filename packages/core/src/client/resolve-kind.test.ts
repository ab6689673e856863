import { expect, it } from '@jest/globals';
import { VirtualClock } from '../time/virtual-clock.js';
import { DiscoveryCache } from './discovery-cache.js';
import { discoveryOf, served } from './discovery.fixture.js';
import { resolveKind, resourcesOfKind } from './resolve-kind.js';

const Things = served('Thing');
const ThingsV2 = served('Thing', { version: 'v2' });
const Metrics = served('PodMetrics', { group: 'metrics.k8s.io' }, ['get', 'list']);
const odd = [served('Review', {}, ['create']), served('Twin'), served('Twin', { plural: 'too' })];
const discovery = discoveryOf([ThingsV2, Things, Metrics, ...odd]);

it.each([
  ['at the version named', {}, Things],
  ['at the preferred version if its own is not served', { apiVersion: 'example.com/v0' }, ThingsV2],
  ['under a kind in lower case', { kind: 'thing' }, Things],
  ['nowhere under a kind in upper case', { kind: 'THING' }, undefined],
  [
    'in a kind that cannot be watched',
    { apiVersion: 'metrics.k8s.io/v1', kind: 'PodMetrics' },
    Metrics,
  ],
  ['nowhere in another group', { apiVersion: 'v1' }, undefined],
  ['nowhere for a kind named constructor', { kind: 'constructor' }, undefined],
  ['nowhere for a kind that cannot be read', { kind: 'Review' }, undefined],
  ['nowhere for a kind that two resources share', { kind: 'Twin' }, undefined],
])('looks for an object %s', (_name, changes, expected) => {
  const reference = { apiVersion: 'example.com/v1', kind: 'Thing', ...changes };
  expect(resolveKind(discovery, reference)).toBe(expected);
});

it('gives every version of a kind, the preferred one first', () => {
  const reference = { apiVersion: 'example.com/v1', kind: 'thing' };
  expect(resourcesOfKind(discovery, reference)).toEqual([ThingsV2, Things]);
});

it('discovers again for a missing kind after a second, and not for a known one', async () => {
  const clock = new VirtualClock();
  const answers = [discoveryOf([Metrics]), discovery];
  const cache = new DiscoveryCache(() => Promise.resolve(answers.shift()!), clock);
  expect(await cache.resourcesOfKind(Things)).toEqual([]);
  await clock.advance(1000);
  expect(await cache.resourcesOfKind(Metrics)).toEqual([Metrics]);
  expect(answers).toHaveLength(1);
  expect(await cache.resourcesOfKind(Things)).toEqual([ThingsV2, Things]);
});
