import { expect, test } from '@jest/globals';
import { conditionOf, ConfigMaps, Deployments, Secrets, Services } from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { eventually, sharedCluster } from '@kcm/envtest';
import { hostController } from './website-hosts.js';
import { operator } from './website-operator.js';
import { Websites, type Website } from './website.js';

const says = (reason: string) => (site: Website) => {
  expect(conditionOf(site, 'Ready')).toMatchObject({
    reason,
    observedGeneration: site.metadata.generation,
  });
};

test('a Website is served, repaired and cleaned up', async () => {
  await using cluster = await sharedCluster();
  const { client } = cluster;
  const namespace = await cluster.namespace();
  await cluster.runOperator(operator, { namespaces: [namespace] });

  const at = { namespace, name: 'shop' };
  await client.create(Websites, { metadata: at, spec: { host: 'shop.test', html: 'Hello' } });
  await cluster.eventually(Websites, at, says('Available'));
  const directory = { namespace, name: 'websites.example.com' };
  await cluster.eventually(ConfigMaps, directory, ({ data }) => data?.shop === 'shop.test');

  await client.patch(ConfigMaps, at, { data: { 'index.html': 'Defaced' } });
  await cluster.eventually(ConfigMaps, at, ({ data }) => data?.['index.html'] === 'Hello');

  await client.delete(Websites, at);
  await cluster.eventually(ConfigMaps, directory, ({ data }) => data?.shop === undefined);
  await eventually(async () => {
    expect(await client.get(Services, at)).toBeUndefined();
  });
});

test('the pods follow the Secret that a Website names', async () => {
  await using cluster = await sharedCluster();
  const { client } = cluster;
  const namespace = await cluster.namespace();
  const clock = new VirtualClock();
  await cluster.runOperator(operator, { namespaces: [namespace], clock });
  const at = { namespace, name: 'shop' };
  const template = async () => (await client.get(Deployments, at))?.spec?.template;
  const inTime = (check: () => Promise<void>) =>
    eventually(async () => {
      await clock.advance(30_000);
      await check();
    });

  const spec = { host: 'shop.test', html: 'Hello', secretName: 'keys' };
  await client.create(Websites, { metadata: at, spec });
  await cluster.eventually(Websites, at, says('SecretMissing'));

  const { metadata } = await client.create(Secrets, { metadata: { namespace, name: 'keys' } });
  await inTime(async () => {
    expect((await template())?.spec?.containers[0]?.envFrom).toHaveLength(1);
  });

  const changed = await client.patch(Secrets, metadata, { stringData: { TOKEN: 'new' } });
  await inTime(async () => {
    const version = (await template())?.metadata?.annotations?.['example.com/secret'];
    expect(version).toBe(changed.metadata.resourceVersion);
  });

  await client.patch(Websites, at, { spec: { secretName: null } });
  await inTime(async () => {
    expect((await template())?.spec?.containers[0]).not.toHaveProperty('envFrom');
  });
});

test('a host passes to the next Website that asks for it', async () => {
  await using cluster = await sharedCluster();
  const { client } = cluster;
  const [first, second] = [
    { namespace: await cluster.namespace('a'), name: 'shop' },
    { namespace: await cluster.namespace('b'), name: 'shop' },
  ];
  const controllers = [...operator.controllers, hostController];
  const namespaces = [first.namespace, second.namespace];
  await cluster.runOperator({ ...operator, controllers }, { namespaces });

  for (const metadata of [first, second]) {
    await client.create(Websites, { metadata, spec: { host: 'shop.test', html: '' } });
  }
  await cluster.eventually(Websites, first, ({ status }) => status?.hasHost === true);
  await cluster.eventually(Websites, second, ({ status }) => status?.hasHost === false);

  await client.patch(Websites, first, { spec: { host: 'other.test' } });
  await cluster.eventually(Websites, second, ({ status }) => status?.hasHost === true);
  await cluster.eventually(Websites, second, says('Available'));
});
