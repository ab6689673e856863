import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { ConfigMaps } from '@kcm/core';
import { startCluster } from '@kcm/envtest';
import { scaffoldedThingController } from './index.js';

let cluster;
beforeAll(async () => (cluster = await startCluster({ controllers: [scaffoldedThingController] })));
afterAll(() => cluster.stop());

it('answers a ConfigMap that asks', async () => {
  const at = { namespace: await cluster.namespace(), name: 'example' };
  const annotations = { 'kcm-ts/scaffolded-thing': 'asked' };
  await cluster.client.create(ConfigMaps, { metadata: { ...at, annotations } });
  await cluster.eventually(ConfigMaps, at, ({ metadata }) => {
    expect(metadata.annotations).toEqual({ 'kcm-ts/scaffolded-thing': 'answered' });
  });
});
