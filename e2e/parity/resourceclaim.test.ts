import { expect } from '@jest/globals';
import { Namespaces, Pods, ResourceClaims } from '@kcm/core';
import { consistently, eventually } from '@kcm/envtest';
import { parity } from '../harness/parity.js';
import { claimSpec, consumer, devicesIn, FINALIZER } from './devices.fixture.js';

const { scenario, difference } = parity({ controllers: ['resource-claim-controller'] });

scenario('makes a claim from each template, and records it in the pod', async (scene) => {
  const d = devicesIn(scene);
  const metadata = { labels: { team: 'a' }, annotations: { note: 'b' } };
  const template = await d.template('gpu', claimSpec({ count: 2 }), metadata);
  const pod = await d.pod('web', { templates: { a: 'gpu', b: 'gpu' }, claims: { c: 'shared' } });
  const { a } = await d.recorded('web', 'a', 'b');
  const claim = await d.client.get(ResourceClaims, d.at(a));
  expect(claim.spec).toEqual(template.spec.spec);
  expect(claim.metadata).toMatchObject({
    generateName: 'web-a-',
    labels: { team: 'a' },
    annotations: { note: 'b', 'resource.kubernetes.io/pod-claim-name': 'a' },
    ownerReferences: [
      { kind: 'Pod', uid: pod.metadata.uid, controller: true, blockOwnerDeletion: true },
    ],
  });
  expect(await d.claims()).toHaveLength(2);
});

scenario('shortens long names in proportion', async (scene) => {
  const d = devicesIn(scene);
  const [pod, entry] = ['p'.repeat(100), 'e'.repeat(50)];
  await d.template('gpu');
  await d.pod(pod, { templates: { [entry]: 'gpu' } });
  await d.recorded(pod, entry);
  expect((await d.claims())[0].metadata.generateName).toBe(`${'p'.repeat(37)}-${'e'.repeat(18)}`);
});

scenario('finds a claim again whose record was lost', async (scene) => {
  const d = devicesIn(scene);
  await d.template('gpu');
  await d.pod('web', { templates: { a: 'gpu' } });
  const before = await d.recorded('web', 'a');
  await d.status(Pods, 'web', { resourceClaimStatuses: null });
  expect(await d.recorded('web', 'a')).toEqual(before);
  expect(await d.claims()).toHaveLength(1);
});

scenario('warns of a missing template, and goes on when it comes', async (scene) => {
  const d = devicesIn(scene);
  await d.pod('web', { templates: { a: 'late' } });
  const message = 'PodResourceClaim a: resource claim template "late"';
  expect(await d.event('web', 'FailedResourceClaimCreation', message)).toMatchObject({
    type: 'Warning',
    source: { component: 'resource_claim' },
  });
  await d.template('late');
  await d.recorded('web', 'a');
});

scenario('makes a claim with admin access only while its namespace allows that', async (scene) => {
  const d = devicesIn(scene);
  const allow = (value) => {
    const labels = { 'resource.kubernetes.io/admin-access': value };
    return d.client.patch(Namespaces, { name: scene.namespace }, { metadata: { labels } });
  };
  await allow('true');
  await d.template('admin', claimSpec({ adminAccess: true }));
  await allow(null);
  await d.pod('web', { templates: { a: 'admin' } });
  await d.event('web', 'FailedResourceClaimCreation', 'admin access');
  await allow('true');
  await d.recorded('web', 'a');
  expect((await d.claims())[0].spec.devices.requests[0].exactly.adminAccess).toBe(true);
});

scenario('reserves a claim for a pod that bypassed the scheduler', async (scene) => {
  const d = devicesIn(scene);
  await d.claim('shared');
  await d.pod('unbound', { claims: { a: 'shared' } });
  await d.pod('early', { claims: { a: 'shared' }, nodeName: 'n' });
  await d.allocate('shared', []);
  await d.pod('late', { claims: { a: 'shared' }, nodeName: 'n' });
  await d.reserved('shared', 'early', 'late');
});

scenario('deallocates when the last pod has ended', async (scene) => {
  const d = devicesIn(scene);
  const claims = { a: 'shared' };
  await d.claim('shared');
  const pods = await Promise.all([
    d.pod('deleted', { claims }),
    d.pod('never-bound', { claims, finalizers: ['example.com/keep'] }),
    d.pod('stopping', { claims, nodeName: 'n' }),
  ]);
  const replaced = { resource: 'pods', name: 'deleted', uid: 'of-an-earlier-pod' };
  await d.allocate('shared', [...pods.map(consumer), replaced]);
  await d.reserved('shared', 'deleted', 'never-bound', 'stopping');
  for (const { metadata } of pods.toReversed()) await d.client.delete(Pods, metadata);
  expect((await d.reserved('shared', 'stopping')).status.allocation).toBeDefined();
  await d.finish('stopping');
  await d.freed('shared');
});

scenario('keeps an allocation that the scheduler did not make', async (scene) => {
  const d = devicesIn(scene);
  await d.claim('manual');
  await d.allocate('manual', [{ resource: 'pods', name: 'gone', uid: 'u' }], { finalizers: [] });
  expect((await d.reserved('manual')).status.allocation).toBeDefined();
});

scenario('lets an unreserved claim go only once it is deleted', async (scene) => {
  const d = devicesIn(scene);
  await d.claim('idle');
  const allocated = await d.allocate('idle', []);
  await consistently(async () => expect(await d.claims()).toEqual([allocated]));
  expect(allocated.metadata.finalizers).toEqual([FINALIZER]);
  await d.client.delete(ResourceClaims, d.at('idle'));
  await d.gone('idle');
});

scenario('deletes the claim of a finished pod', async (scene) => {
  const d = devicesIn(scene);
  await d.template('gpu');
  const pod = await d.pod('job', { templates: { a: 'gpu' }, nodeName: 'n' });
  const { a } = await d.recorded('job', 'a');
  await d.allocate(a, [consumer(pod)]);
  await d.finish('job');
  await d.gone(a);
});

difference('remaking one of two claims keeps the record of the other', async (scene) => {
  const d = devicesIn(scene);
  await d.template('gpu');
  await d.pod('web', { templates: { a: 'gpu', b: 'gpu' } });
  const before = await d.recorded('web', 'a', 'b');
  await d.client.delete(ResourceClaims, d.at(before.a));
  await eventually(async () => (await d.recorded('web', 'a', 'b')).a !== before.a);
  const settled = await d.client.get(Pods, d.at('web'));
  expect((await d.recorded('web', 'a', 'b')).b).toBe(before.b);
  await consistently(async () => expect(await d.client.get(Pods, d.at('web'))).toEqual(settled));
});

difference('a finished pod is not given its reservation back', async (scene) => {
  const d = devicesIn(scene);
  await d.claim('shared');
  await d.allocate('shared', []);
  for (const name of ['done', 'running']) {
    await d.pod(name, { claims: { a: 'shared' }, nodeName: 'n' });
  }
  await d.reserved('shared', 'done', 'running');
  await d.finish('done');
  const released = await d.reserved('shared', 'running');
  await d.status(Pods, 'done', { phase: 'Succeeded', message: 'Changed' });
  await consistently(async () => expect(await d.claims()).toEqual([released]));
});

difference('a consumer that is not a pod holds up only itself', async (scene) => {
  const d = devicesIn(scene);
  await d.claim('shared');
  const job = { apiGroup: 'batch', resource: 'jobs', name: 'job', uid: 'j' };
  await d.allocate('shared', [job, { resource: 'pods', name: 'gone', uid: 'p' }]);
  expect((await d.reserved('shared', 'job')).status.allocation).toBeDefined();
});

difference('a name that is cut at a dot still gives a claim', async (scene) => {
  const d = devicesIn(scene);
  const name = `${'p'.repeat(54)}.${'q'.repeat(45)}`;
  await d.template('gpu');
  await d.pod(name, { templates: { a: 'gpu' } });
  await d.recorded(name, 'a');
});
