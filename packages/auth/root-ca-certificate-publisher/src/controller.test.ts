import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { ConfigMaps } from '@kcm/core';
import { VirtualClock } from '@kcm/core/testing';
import { eventually, startCluster } from '@kcm/envtest';
import { rootCaCertificatePublisher } from './controller.js';

let cluster;
beforeAll(async () => (cluster = await startCluster()));
afterAll(() => cluster.stop());

it('publishes a replaced file, and keeps the last bundle while the file is unfit', async () => {
  const [first, second] = rootCertificates;
  const rootCaFile = join(cluster.directory, 'roots.pem');
  await writeFile(rootCaFile, first);
  const clock = new VirtualClock();
  const running = await cluster.run([rootCaCertificatePublisher.with({ rootCaFile })], { clock });
  const at = { namespace: 'default', name: 'kube-root-ca.crt' };
  const published = async () => (await cluster.client.get(ConfigMaps, at))?.data['ca.crt'];
  const problems = () => running.manager.status().problems.map(({ message }) => message);
  const inTime = (check) =>
    eventually(async () => {
      await clock.advance(1000);
      return check();
    });
  await inTime(async () => (await published()) === first);

  await writeFile(rootCaFile, 'not a certificate');
  await inTime(() => problems().join().includes('no PEM certificate'));
  expect(await published()).toBe(first);
  expect(running.manager.status().problems).toMatchObject([{ isContained: true }]);

  await writeFile(rootCaFile, second);
  await inTime(async () => (await published()) === second);
  expect(problems()).toEqual([]);
});

it('stops a standby too, if the file is unfit at the start', async () => {
  const rootCaFile = join(cluster.directory, 'none.pem');
  await expect(rootCaCertificatePublisher.with({ rootCaFile }).validate()).rejects.toThrow(
    'ENOENT',
  );
});
