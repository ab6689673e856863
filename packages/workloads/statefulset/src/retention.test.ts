import { expect, it } from '@jest/globals';
import { pod, statefulSet } from './objects.fixture.js';
import { ownersFor } from './retention.js';

const reference = (apiVersion, kind, name, uid, controller = true) => ({
  apiVersion,
  kind,
  name,
  uid,
  controller,
});
const OWNERS = [
  reference('apps/v1', 'StatefulSet', 'web', 'set'),
  reference('apps/v1', 'StatefulSet', 'web', 'earlier-set'),
  reference('v1', 'Pod', 'web-1', 'uid-1'),
  reference('v1', 'Pod', 'web-1', 'earlier-pod'),
  reference('v1', 'ConfigMap', 'web', 'manager'),
  reference('v1', 'ConfigMap', 'web', 'bystander', false),
];

it.each([
  // whenDeleted, whenScaled, replicas, the pod of ordinal 1, owners before, owners after
  ['Delete', 'Retain', 2, 'new', 'bystander', 'bystander set'],
  ['Delete', 'Delete', 1, 'new', 'set', 'uid-1'],
  ['Delete', 'Delete', 2, 'new', 'uid-1', 'set'],
  ['Retain', 'Delete', 2, 'new', 'uid-1', ''],
  ['Retain', 'Delete', 2, 'new:leaving', 'uid-1', 'uid-1'],
  ['Retain', 'Delete', 1, undefined, '', ''],
  ['Retain', 'Delete', 2, undefined, 'earlier-pod', 'earlier-pod'],
  ['Retain', 'Retain', 1, undefined, 'earlier-pod', ''],
  ['Retain', 'Retain', 1, undefined, 'set', ''],
  ['Delete', 'Retain', 1, undefined, 'set', 'set'],
  ['Delete', 'Retain', 1, undefined, '', ''],
  ['Delete', 'Delete', 2, 'new', 'earlier-set', 'earlier-set'],
  ['Delete', 'Delete', 1, 'new', 'manager', 'manager'],
])(
  'with %s and %s, %i replicas and pod %s, turns owners "%s" into "%s"',
  (whenDeleted, whenScaled, replicas, word, before, after) => {
    const set = statefulSet({
      replicas,
      persistentVolumeClaimRetentionPolicy: { whenDeleted, whenScaled },
    });
    const claim = { metadata: { ownerReferences: OWNERS.filter(({ uid }) => uid === before) } };
    const owners = ownersFor(claim, {
      set,
      ordinal: 1,
      pod: word && pod(1, word),
      mayScaleDown: true,
    });
    expect(owners.map(({ uid }) => uid).join(' ')).toBe(after);
  },
);

it('gives no claim to its pod while the scale-down has to wait', () => {
  const set = statefulSet({
    replicas: 1,
    persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
  });
  expect(
    ownersFor({ metadata: {} }, { set, ordinal: 1, pod: pod(1, 'new'), mayScaleDown: false }),
  ).toEqual([]);
});
