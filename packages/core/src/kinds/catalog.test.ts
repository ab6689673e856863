import { expect, it } from '@jest/globals';
import { discoveryOf, served } from '../client/discovery.fixture.js';
import { Catalog } from './catalog.js';

const Things = served('Thing');
const ThingsV2 = served('Thing', { version: 'v2' });
const Metrics = served('PodMetrics', { group: 'metrics.k8s.io' }, ['get', 'list']);

it('offers what can be listed and watched, once each', () => {
  expect(new Catalog(discoveryOf([ThingsV2, Things, Metrics])).watchable).toEqual([ThingsV2]);
});

it('keeps the kinds of a group for as long as its discovery fails, and drops them when it is removed', () => {
  const failing = discoveryOf([], [Things]);
  const twice = new Catalog(failing, new Catalog(failing, new Catalog(discoveryOf([Things]))));
  expect(twice).toMatchObject({ watchable: [Things], unexplored: [] });
  expect(twice.resourceOf(Things)).toBe(Things);
  expect(new Catalog(discoveryOf([]), twice).watchable).toEqual([]);
});

it('counts a failing group as unexplored only if it has never answered', () => {
  const before = new Catalog(discoveryOf([Metrics]));
  expect(new Catalog(discoveryOf([], [Metrics, Things]), before).unexplored).toEqual([
    'example.com/v1',
  ]);
});
