import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ConfigMaps } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { greetingController, Greetings } from './greeting-controller.js';

await test('a greeting is published, kept current and withdrawn', async () => {
  await using cluster = await startCluster({
    crds: 'greeting-crd.yaml',
    controllers: [greetingController],
  });
  const { client } = cluster;
  const at = { namespace: await cluster.namespace(), name: 'hello' };

  await client.create(Greetings, { metadata: at, spec: { text: 'Hello' } });
  const { status } = await cluster.eventually(Greetings, at, (greeting) => {
    return greeting.status?.observedGeneration === 1;
  });
  const copyAt = { namespace: 'default', name: status?.publishedAs ?? '' };
  await cluster.eventually(ConfigMaps, copyAt, (copy) => copy.data?.text === 'Hello');

  await client.patch(Greetings, at, { spec: { text: 'Goodbye' } });
  await cluster.eventually(ConfigMaps, copyAt, (copy) => copy.data?.text === 'Goodbye');

  await client.delete(ConfigMaps, copyAt);
  await cluster.eventually(ConfigMaps, copyAt);

  await client.delete(Greetings, at);
  await eventually(async () => (await client.get(Greetings, at)) === undefined);
  assert.equal(await client.get(ConfigMaps, copyAt), undefined);
});
