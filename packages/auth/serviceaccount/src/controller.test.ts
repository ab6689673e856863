import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { Namespaces, ServiceAccounts } from '@kcm/core';
import { consistently, eventually, startCluster } from '@kcm/envtest';
import { serviceAccountController } from './controller.js';

let cluster;
beforeAll(async () => (cluster = await startCluster()));
afterAll(() => cluster.stop());

it('waits quietly for its cache when the account turns out to exist, and then guards it', async () => {
  const proxy = await cluster.proxy();
  const running = await cluster.run([serviceAccountController], {
    kubeconfig: proxy.kubeconfig,
    catchUpMs: 120_000,
  });
  const at = { namespace: 'raced', name: 'default' };
  const creates = { verb: 'create', ...at };
  const show = proxy.inject({ verb: 'watch', resource: 'serviceaccounts' }, { type: 'hold' });
  const send = proxy.inject(creates, { type: 'stall' });
  await cluster.client.create(Namespaces, { metadata: { name: at.namespace } });
  await eventually(() => send.hits === 1);
  const theirs = await cluster.client.create(ServiceAccounts, { metadata: at });
  send();
  await eventually(() => proxy.matching(creates)[0].code === 409);
  await consistently(() => proxy.matching(creates).length === 1);
  expect(running.logs.join()).not.toContain('already exists');

  show();
  await cluster.client.delete(ServiceAccounts, at);
  const ours = await cluster.eventually(ServiceAccounts, at);
  expect(ours.metadata.uid).not.toBe(theirs.metadata.uid);
});
