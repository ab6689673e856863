import { expect, it } from '@jest/globals';
import { replicaSet } from './objects.fixture.js';
import { podFor } from './pods.js';

it("takes a pod's labels, annotations, finalizers and spec from the template, and nothing else", () => {
  const kept = { labels: { a: 'b' }, annotations: { c: 'd' }, finalizers: ['e.io/f'] };
  const metadata = { ...kept, name: 'fixed', namespace: 'other', ownerReferences: [{ uid: 'x' }] };
  expect(podFor(replicaSet({ template: { metadata, spec: { unknown: 1n } } }))).toEqual({
    metadata: {
      ...kept,
      generateName: 'web-',
      ownerReferences: [expect.objectContaining({ uid: 'set' })],
    },
    spec: { unknown: 1n },
  });
});
