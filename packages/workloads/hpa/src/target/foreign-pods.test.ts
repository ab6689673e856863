import { expect, it } from '@jest/globals';
import { Deployments } from '@kcm/core';
import { pod } from '../replicas/pods.fixture.js';
import { describeForeignPods } from './foreign-pods.js';

const ownedBy = (kind: string, name: string) => ({
  ownerReferences: [{ kind, name, uid: name, controller: true }],
});
const replicaSets = new Map(
  ['web', 'api'].map((name) => [
    `${name}-1`,
    { metadata: { uid: `${name}-1`, ...ownedBy('Deployment', name) } },
  ]),
);
const podOf = (kind: string, name: string, more = {}) =>
  pod(`of-${name}`, { metadata: ownedBy(kind, name), ...more });
const named = (pods: object[], resource = Deployments) =>
  describeForeignPods(resource, { metadata: { name: 'web', uid: 'web' } }, pods, {
    get: ({ name }) => replicaSets.get(name),
  })?.split(': ')[1];
const Fleets = { id: 'fleets.example.com', kind: 'Fleet' };

it("names other workloads' pods and bare ones", () => {
  expect(
    named([
      podOf('ReplicaSet', 'web-1'),
      podOf('ReplicaSet', 'api-1'),
      podOf('Job', 'backup'),
      pod('bare'),
    ]),
  ).toBe('of-api-1 (ReplicaSet api-1), of-backup (Job backup), bare (no owner)');
});

it('says nothing of pods that do not count, or whose ReplicaSet is not yet known', () => {
  expect(
    named([podOf('Job', 'backup', { phase: 'Failed' }), podOf('ReplicaSet', 'web-2')]),
  ).toBeUndefined();
});

it("judges a custom resource's pods only if some are plainly its own", () => {
  expect(named([podOf('StatefulSet', 'db')], Fleets)).toBeUndefined();
  expect(named([podOf('Fleet', 'web'), podOf('StatefulSet', 'db')], Fleets)).toBe(
    'of-db (StatefulSet db)',
  );
});

it('names five at most', () => {
  expect(named(Array.from({ length: 8 }, (_, i) => pod(`p${i}`)))).toMatch(
    /p4 \(no owner\) and 3 more$/,
  );
});
