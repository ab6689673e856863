import { expect, it } from '@jest/globals';
import { labelsConflict, VolumeUsers } from './conflicts.js';
import { mountsOf } from './mounts.js';

it.each([
  [':::s0:c1', ':::s0:c1', false],
  ['u:r:t:s0:c1', ':::s0:c1', false],
  ['u:r:t:s0:c1', 'u:r:other:s0:c1', true],
  [':::s0:c1', ':::s0:c2', true],
  [':::s0:c1', '', true],
  ['::t:', '', false],
])('compares the labels "%s" and "%s"', (a, b, expected) => {
  expect([labelsConflict(a, b), labelsConflict(b, a)]).toEqual([expected, expected]);
});

const podOf = (name, level, phase = 'Running') => ({
  metadata: { name, uid: name },
  spec: {
    securityContext: { seLinuxOptions: { level } },
    containers: [{ volumeMounts: [{ name: 'v' }] }],
    volumes: ['v', 'unmounted'].map((one) => ({ name: one, fc: { wwids: [one] } })),
  },
  status: { phase },
});

it('reports a mount once, bounds its conflicts, and forgets a pod that has finished', () => {
  const users = new VolumeUsers();
  const note = (pod) => users.set(pod, mountsOf(pod, {}).byVolume);
  for (const name of ['a', 'b', 'c']) note(podOf(name, 's0:c1'));
  expect(users.all(9)).toEqual([]);
  expect(note(podOf('odd', 's0:c2'))).toEqual(['kubernetes.io/fc/[v]']);
  expect(note(podOf('odd', 's0:c2'))).toEqual([]);
  expect([users.all(9).length, users.all(2).length]).toEqual([6, 5]);
  note(podOf('odd', 's0:c2', 'Succeeded'));
  expect(users.all(9)).toEqual([]);
});
