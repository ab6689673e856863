import { expect, it } from '@jest/globals';
import { defineResource } from '@kcm/core';
import { kindsAfterPods } from './kinds.js';

const ALL = ['list', 'delete', 'deletecollection'];
const offered = (group, plural, { verbs = ALL, version = 'v1', namespaced = true } = {}) => ({
  ...defineResource({ group, version, kind: 'Any', plural, namespaced }),
  verbs,
});
const chosen = (...resources) =>
  kindsAfterPods({ resources }).map(({ id, view }) => `${id}/${view.version}`);

it('takes each namespaced kind that can be emptied once, at its preferred version', () => {
  expect(
    chosen(
      offered('', 'pods'),
      offered('', 'nodes', { namespaced: false }),
      offered('', 'bindings', { verbs: ['create'] }),
      offered('metrics.k8s.io', 'pods', { verbs: ['get', 'list'] }),
      offered('a.io', 'pods', { version: 'v2' }),
      offered('a.io', 'pods'),
      offered('a.io', 'singles', { verbs: ['list', 'delete'] }),
    ),
  ).toEqual(['pods.a.io/v2', 'singles.a.io/v1']);
});

it('deletes events under one of their two names', () => {
  const alias = offered('events.k8s.io', 'events');
  expect(chosen(offered('', 'events'), alias)).toEqual(['events/v1']);
  expect(chosen(alias)).toEqual(['events.events.k8s.io/v1']);
});
