import { expect, it } from '@jest/globals';
import { claimOf, volumeOf } from '../objects.fixture.js';
import { reclaimOf, standingOf, withMigration } from './lifecycle.js';

const by = (provisioner) => ({ annotations: { 'pv.kubernetes.io/provisioned-by': provisioner } });
const CSI = { nfs: undefined, csi: { driver: 'd.io' } };
const hostPath = (path) => ({ nfs: undefined, hostPath: { path } });
const volume = (policy, metadata, spec) =>
  volumeOf(
    'v',
    '1Gi',
    { persistentVolumeReclaimPolicy: policy, claimRef: { uid: 'u' }, ...spec },
    metadata,
  );
const claim = (volumeName, uid = 'u') => claimOf('c', '1Gi', { volumeName }, { uid });

it.each([
  ['is gone', volume('Retain'), undefined, 'released'],
  ['has been made again', volume('Retain'), claim('v', 'later'), 'released'],
  ['names no volume yet', volume('Delete', by('d.io')), claim(), 'binding'],
  ['names it', volume('Delete', by('d.io')), claim('v'), 'bound'],
  ['took another than the one provisioned', volume('Delete', by('d.io')), claim('w'), 'released'],
  ['took another than a retained one', volume('Retain', by('d.io')), claim('w'), 'passed-over'],
  ["took another than an operator's", volume('Delete'), claim('w'), 'passed-over'],
])('judges a volume whose claim %s', (_name, subject, itsClaim, expected) => {
  expect(standingOf(subject, itsClaim)).toBe(expected);
});

it.each([
  [volume('Retain', by('d.io')), { action: 'retain' }],
  [volume('Delete', by('x.io/nfs')), { deleter: 'x.io/nfs' }],
  [volume('Delete', {}, CSI), { deleter: 'd.io' }],
  [withMigration(volume('Delete', by('kubernetes.io/aws-ebs'))), { deleter: 'ebs.csi.aws.com' }],
  [volume('Delete', by('kubernetes.io/rbd')), { reason: 'VolumeFailedDelete' }],
  [volume('Delete'), { reason: 'VolumeFailedDelete' }],
  [volume('Delete', {}, hostPath('/tmp/a')), { action: 'delete' }],
  [volume('Delete', by('x.io/local'), hostPath('/tmp/a')), { deleter: 'x.io/local' }],
  ...['/tmp', '/tmp//', '/tmp/.', '/tmp/../etc', '/var/tmp/a', 'tmp/a'].map((path) => [
    volume('Delete', {}, hostPath(path)),
    { reason: 'VolumeFailedDelete' },
  ]),
  [volume('Recycle'), { action: 'recycle' }],
  [volume('Recycle', {}, CSI), { reason: 'VolumeFailedRecycle' }],
])('reclaims case %#', (subject, expected) => {
  expect(reclaimOf(subject)).toMatchObject(expected);
});

it.each([
  ['Delete', 'kubernetes.io/aws-ebs', 0],
  ['Retain', 'kubernetes.io/rbd', 0],
  ['Delete', 'kubernetes.io/rbd', 1],
  ['Retain', 'd.io', 1],
])('leaves a %s volume of %s with %d in-tree finalizers', (policy, provisioner, count) => {
  const metadata = { ...by(provisioner), finalizers: ['kubernetes.io/pv-controller'] };
  expect(withMigration(volume(policy, metadata)).metadata.finalizers).toHaveLength(count);
});
