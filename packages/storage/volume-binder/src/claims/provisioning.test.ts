import { expect, it } from '@jest/globals';
import { claimOf } from '../objects.fixture.js';
import { defaultClassOf, waitOf, wantsDefaultClass } from './provisioning.js';

const classOf = (name, year, mark = 'storageclass.kubernetes.io/is-default-class') => ({
  metadata: { name, creationTimestamp: `${year}-01-01T00:00:00Z`, annotations: { [mark]: 'true' } },
});

it('takes the newest default class, and of those the first by name', () => {
  const beta = classOf('b', 2025, 'storageclass.beta.kubernetes.io/is-default-class');
  const classes = [classOf('a', 2024), classOf('c', 2025), beta, classOf('plain', 2026, 'other')];
  expect(defaultClassOf(classes)).toBe(beta);
});

it('gives no default to a claim whose class is in the old annotation', () => {
  const annotations = { 'volume.beta.kubernetes.io/storage-class': '' };
  expect(wantsDefaultClass(claimOf('c'))).toBe(true);
  expect(wantsDefaultClass(claimOf('c', '1Gi', {}, { annotations }))).toBe(false);
});

it.each([
  [true, 'd.io'],
  [false, undefined],
])('with dynamic provisioning %s, hands a claim to %s', (mayProvision, expected) => {
  const circumstances = {
    storageClass: { provisioner: 'd.io' },
    unscheduledPods: [],
    mayProvision,
  };
  const claim = claimOf('c', '1Gi', { storageClassName: 'fast' });
  expect(waitOf(claim, circumstances).provisioner).toBe(expected);
});
