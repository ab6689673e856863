import { describe, expect, it } from '@jest/globals';
import { fits, Placement } from './placement.js';
import { addressesOf } from './pod-status.js';

const podOf = (uid, owner) => ({
  metadata: { uid, namespace: 'a', ownerReferences: [{ uid: owner, controller: true }] },
});

describe('placement', () => {
  it("spreads each owner's pods, however they interleave with others", () => {
    const placement = new Placement();
    const chosen = ['x', 'y', 'x', 'y'].map((owner, index) => {
      const pod = podOf(`pod-${index}`, owner);
      const node = placement.choose(pod, ['one', 'two']);
      placement.set(pod, node);
      return `${owner} ${node}`;
    });
    expect(chosen).toEqual(['x one', 'y two', 'x two', 'y one']);
  });

  it('fills the gap that a pod left', () => {
    const placement = new Placement();
    placement.set(podOf('a', 'x'), 'one');
    placement.set(podOf('b', 'x'), 'two');
    placement.set(podOf('b', 'x'), undefined);
    expect(placement.choose(podOf('c', 'x'), ['one', 'two'])).toBe('two');
    expect(placement.choose(podOf('c', 'x'), [])).toBeUndefined();
  });

  it.each([
    [{ operator: 'Exists' }, true],
    [{ key: 'gpu', value: 'yes' }, true],
    [{ key: 'gpu', value: 'no' }, false],
    [{ key: 'other', operator: 'Exists' }, false],
    [{ key: 'gpu', operator: 'Exists', effect: 'NoExecute' }, false],
  ])('judges the toleration %j', (toleration, expected) => {
    const taints = [
      { key: 'gpu', value: 'yes', effect: 'NoSchedule' },
      { key: 'slow', effect: 'PreferNoSchedule' },
    ];
    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    const pod = { spec: { tolerations: [toleration] } };
    expect(fits(pod, { metadata: {}, spec: { taints }, status })).toBe(expected);
  });

  it('has addresses for far more pods than a subnet holds', () => {
    const addresses = Array.from({ length: 70_000 }, (_, serial) => addressesOf(serial));
    expect(new Set(addresses.flat()).size).toBe(140_000);
    expect(addresses.at(-1)).toEqual(['10.129.23.250', 'fd00:128::118:fa']);
  });
});
