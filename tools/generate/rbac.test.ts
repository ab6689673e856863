import { expect, it } from '@jest/globals';
import {
  allow,
  ConfigMaps,
  defineCustomController,
  Deployments,
  Pods,
  subresource,
} from '@kcm/core';
import { rulesFor } from './rbac.js';

it('grants what is declared, what caches need and a look after a create, and nothing else', () => {
  const controller = defineCustomController({
    name: 'example',
    watches: { pods: Pods.select() },
    permissions: [
      allow(Pods, 'delete'),
      allow(ConfigMaps, 'create'),
      allow(subresource(Deployments, 'status'), 'update'),
    ],
    start: () => undefined,
  });
  expect(rulesFor(controller)).toEqual([
    { apiGroups: [''], resources: ['configmaps'], verbs: ['create', 'list'] },
    { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
    { apiGroups: [''], resources: ['pods'], verbs: ['delete', 'list', 'watch'] },
    { apiGroups: ['apps'], resources: ['deployments/status'], verbs: ['update'] },
  ]);
});
