import { expect } from '@jest/globals';
import { devicesIn } from '../../parity/devices.fixture.js';
import { page } from '../page.js';

const { row } = page('resourceclaim', { controllers: ['resourceclaim-controller'] });

row('A long pod name that is cut at a dot', async (scene) => {
  const { template, pod, event, claims } = devicesIn(scene);
  const name = `${'p'.repeat(54)}.${'q'.repeat(45)}`;
  await template('gpu');
  await pod(name, { templates: { a: 'gpu' } });
  await event(name, 'FailedResourceClaimCreation', 'is invalid');
  expect(await claims()).toEqual([]);
});
