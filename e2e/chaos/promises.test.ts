import { describe, expect, it } from '@jest/globals';
import { workLeft } from './convergence.js';
import { object, play } from './judges/writes.fixture.js';

const sized = (replicas, generation, observedGeneration) => ({
  metadata: { generation },
  spec: { replicas, strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } } },
  status: { observedGeneration },
});
const deployment = (replicas, name = 'web') =>
  object('Deployment', name, '', sized(replicas, 1, 1));
const set = (name, replicas, generation = 1, observed = generation) =>
  object('ReplicaSet', name, 'web', sized(replicas, generation, observed));
const pod = (name, { status = 'True', app = 'web' } = {}) =>
  object('Pod', name, 'set', {
    metadata: { labels: { app } },
    status: { conditions: [{ type: 'Ready', status }] },
  });
const slice = (name, ...pods) =>
  object('EndpointSlice', name, 'service', {
    endpoints: pods.map((uid) => ({ conditions: { ready: true }, targetRef: { uid } })),
  });
const attachment = (name) =>
  object('VolumeAttachment', name, '', { spec: { source: { persistentVolumeName: 'disk' } } });
const node = (name) =>
  object('Node', name, '', {
    spec: { podCIDR: name },
    status: { volumesAttached: [{ name: 'disk' }] },
  });
const secret = (...finalizers) => object('Secret', 'owner', '', { metadata: { finalizers } });
const dependent = object('ConfigMap', 'dependent', 'owner');
const served = [set('set', 1), pod('a'), object('Service', 'service'), slice('one', 'a')];
const whole = { ...deployment(2, 'steady'), status: { availableReplicas: 2 } };
const steady = [
  set('set', 2),
  set('set', 0, 2, 1),
  pod('a', { app: 'steady' }),
  pod('b', { app: 'steady' }),
  whole,
];

describe('the observer', () => {
  it.each([
    ['a dependent deleted before its owner', 'owner', [secret(), dependent, 'dependent']],
    ['an orphan deleted', 'owner', [secret('orphan'), dependent, 'owner', 'dependent']],
    ['a needed pod deleted', 'owner', [set('set', 1), pod('a'), 'a']],
    ['a second pod for one replica', 'twice', [set('set', 1), pod('a'), pod('b')]],
    ['a pod for a size known to be past', 'twice', [set('set', 1), set('set', 0, 2), pod('a')]],
    ['a surge too far', 'rollout', [deployment(2), set('old', 2), set('new', 2)]],
    ['too few available', 'rollout', [...steady, 'a', 'b']],
    ['two attachments', 'volume', [attachment('a'), attachment('b')]],
    ['two nodes that list a volume', 'volume', [node('a'), node('b')]],
    ['an endpoint removed before it is moved', 'endpoint', [...served, slice('one')]],
  ])('objects to %s', (_, promise, writes) => {
    expect(play(writes).broken).toEqual([promise]);
  });

  it.each([
    ['a dependent deleted after its owner', [secret(), dependent, 'owner', 'dependent']],
    ['a foreground deletion', [secret('foregroundDeletion'), dependent, 'dependent']],
    ['a pod for a size that a cache may hold', [set('set', 1), set('set', 0, 2, 1), pod('a')]],
    [
      'a scale-down that has not heard of a loss',
      [set('set', 2), pod('a'), pod('lost'), set('set', 1, 2), 'lost', 'a'],
    ],
    ["a breach by Go's manager", [set('set', 1), pod('a'), { byGo: pod('b') }, pod('b')]],
    ['a full surge', [deployment(2), set('old', 2), set('new', 1)]],
    ['a volume that moves', [attachment('a'), 'a', attachment('b')]],
    ['an endpoint that moves', [...served, slice('two', 'a'), 'one']],
    [
      'a late report of unreadiness',
      [...served, pod('a', { status: 'False' }), pod('a'), slice('one')],
    ],
  ])('accepts %s', (_, writes) => {
    expect(play(writes).broken).toEqual([]);
  });

  it.each([
    ['has outlived its owner', [dependent]],
    ['wants 2 pods and has 0', [deployment(2)]],
    ['needs 0 volumes', [node('a')]],
  ])('sees no convergence while something %s', (problem, writes) => {
    expect(workLeft(play(writes).world)).toEqual([expect.stringContaining(problem)]);
  });
});
