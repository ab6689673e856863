import { expect, it } from '@jest/globals';
import { isCollectable } from './collectable.js';
import { served, Things } from './objects.fixture.js';

it('collects what can be deleted, and no events', () => {
  const events = ['', 'events.k8s.io'].map((group) => served('Event', { group }));
  const readOnly = served('Status', {}, ['get', 'list', 'watch']);
  expect([Things, readOnly, ...events].filter(isCollectable)).toEqual([Things]);
});
