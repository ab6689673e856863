import { expect, it } from '@jest/globals';
import type { DiscoveredResource, Discovery } from '@kcm/core';
import { Catalog } from './catalog.js';
import { refTo, served, Things } from './objects.fixture.js';

const discovery = (resources: DiscoveredResource[], failed: Discovery['failed'] = []) => ({
  resources,
  served: resources,
  failed,
});
const ThingsV2 = served('Thing', { version: 'v2' });
const Metrics = served('PodMetrics', { group: 'metrics.k8s.io' }, ['get', 'list']);

it('collects what can be listed, watched and deleted, once each, and no events', () => {
  const events = ['', 'events.k8s.io'].map((group) => served('Event', { group }));
  const readOnly = served('Status', {}, ['get', 'list', 'watch']);
  const catalog = new Catalog(discovery([ThingsV2, Things, Metrics, readOnly, ...events]));
  expect(catalog.collectable).toEqual([ThingsV2]);
});

it.each([
  ['at the version named', {}, Things],
  ['at the preferred version if its own is not served', { apiVersion: 'example.com/v0' }, ThingsV2],
  ['under a kind in lower case', { kind: 'thing' }, Things],
  [
    'in a kind that is not collected',
    { apiVersion: 'metrics.k8s.io/v1', kind: 'PodMetrics' },
    Metrics,
  ],
  ['nowhere in another group', { apiVersion: 'v1' }, undefined],
  ['nowhere for a kind named constructor', { kind: 'constructor' }, undefined],
  ['nowhere for a kind that cannot be read', { kind: 'Review' }, undefined],
  ['nowhere for a kind that two resources share', { kind: 'Twin' }, undefined],
])('looks for an owner %s', (_name, reference, expected) => {
  const odd = [served('Review', {}, ['create']), served('Twin'), served('Twin', { plural: 'too' })];
  const catalog = new Catalog(discovery([ThingsV2, Things, Metrics, ...odd]));
  expect(catalog.resourceOf(refTo('a', reference))).toBe(expected);
});

it('keeps the kinds of a group for as long as its discovery fails, and drops them when it is removed', () => {
  const failing = discovery([], [Things]);
  const twice = new Catalog(failing, new Catalog(failing, new Catalog(discovery([Things]))));
  expect(twice).toMatchObject({ collectable: [Things], unexplored: [] });
  expect(twice.resourceOf(refTo('a'))).toBe(Things);
  expect(new Catalog(discovery([]), twice).collectable).toEqual([]);
});

it('counts a failing group as unexplored only if it has never answered', () => {
  const catalog = new Catalog(discovery([], [Metrics, Things]), new Catalog(discovery([Metrics])));
  expect(catalog.unexplored).toEqual(['example.com/v1']);
});
