import { expect, it } from '@jest/globals';
import { PersistentVolumeClaims, VolumeAttributesClasses } from '@kcm/core';
import { eventually, startCluster } from '@kcm/envtest';
import { volumeAttributesClassProtection } from './controller.js';
import { classesOfClaim } from './use.js';

it('counts the class that a claim has, is getting and asks for', () => {
  const modifyVolumeStatus = { targetVolumeAttributesClassName: 'b' };
  const status = { currentVolumeAttributesClassName: 'c', modifyVolumeStatus };
  expect(classesOfClaim({ spec: { volumeAttributesClassName: 'a' }, status })).toEqual([
    'a',
    'b',
    'c',
  ]);
});

it('keeps a class for a claim that its cache lacks', async () => {
  await using cluster = await startCluster();
  const { client } = cluster;
  const proxy = await cluster.proxy();
  const { manager } = await cluster.run([volumeAttributesClassProtection], {
    kubeconfig: proxy.kubeconfig,
  });
  const gold = { name: 'gold' };
  await client.create(VolumeAttributesClasses, {
    metadata: gold,
    driverName: 'd.io',
    parameters: { a: 'b' },
  });
  await cluster.eventually(VolumeAttributesClasses, gold, ({ metadata }) => !!metadata.finalizers);
  proxy.inject({ verb: 'watch', resource: 'persistentvolumeclaims' }, { type: 'hold' });
  const resources = { requests: { storage: '1Gi' } };
  await client.create(PersistentVolumeClaims, {
    metadata: { namespace: 'default', name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources, volumeAttributesClassName: 'gold' },
  });
  await client.delete(VolumeAttributesClasses, gold);
  await eventually(() =>
    expect(manager.explain(VolumeAttributesClasses, gold)).toMatchObject([
      { notes: ['It is kept while these use it: claim default/data.'] },
    ]),
  );
  expect(await client.get(VolumeAttributesClasses, gold)).toBeDefined();
});
