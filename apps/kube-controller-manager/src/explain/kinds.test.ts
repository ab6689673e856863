import { expect, it } from '@jest/globals';
import { defineResource, Deployments, Pods } from '@kcm/core';
import { resourceNamed } from './kinds.js';

const resources = [
  { ...Pods, shortNames: ['po'] },
  {
    ...defineResource({ ...Pods, group: 'metrics.k8s.io', kind: 'PodMetrics' }),
    shortNames: ['deployment'],
  },
  { ...Deployments, shortNames: ['deploy'] },
];

it.each([
  ...['deploy', 'Deployment', 'deployments', 'deployment.apps', 'deployments.v1.apps'].map(
    (word) => [word, 'deployments.apps'],
  ),
  ['pods', 'pods'],
  ['pods.metrics.k8s.io', 'pods.metrics.k8s.io'],
  ['deployments.batch', undefined],
])('takes %s for %s', (word, id) => {
  expect(resourceNamed(word, resources)?.id).toBe(id);
});
