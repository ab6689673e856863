import { describe, expect, it } from '@jest/globals';
import type { KubeObject } from '@kcm/core';
import { graphOf, refTo, thing, WAITING } from './objects.fixture.js';

const blocking = (...names: string[]) => ({
  ownerReferences: names.map((name) => refTo(name, { blockOwnerDeletion: true })),
});
const waiting = (name: string, ...owners: string[]) =>
  thing(name, { ...WAITING, ...blocking(...owners) });
const blockersOfFirst = (objects: KubeObject[]) =>
  graphOf(objects)
    .blockersOf(objects[0]!)
    .map(({ object }) => object.metadata.name);

describe('a waiting owner', () => {
  it.each([
    ['waits for a blocking dependent', [waiting('a'), thing('b', blocking('a'))], ['b']],
    ['waits for one that waits too', [waiting('a'), waiting('b', 'a')], ['b']],
    ['waits for no other', [waiting('a'), thing('b', { ownerReferences: [refTo('a')] })], []],
    [
      'waits for none in another namespace',
      [waiting('a'), thing('b', { ...blocking('a'), namespace: 'there' })],
      [],
    ],
    ['does not wait for itself', [waiting('a', 'a')], []],
    ['does not wait for a cycle that waits', [waiting('a', 'b'), waiting('b', 'a')], []],
    [
      'waits until all of a cycle waits',
      [waiting('a', 'c'), waiting('b', 'a'), thing('c', blocking('b'))],
      ['b'],
    ],
    [
      'in a cycle waits for those outside it',
      [waiting('a', 'b'), waiting('b', 'a'), waiting('c', 'a')],
      ['c'],
    ],
  ])('%s', (_name, objects, blockers) => {
    expect(blockersOfFirst(objects)).toEqual(blockers);
  });

  it('finds a cycle of 10,000', () => {
    const ring = Array.from({ length: 10_000 }, (_, i) => waiting(`o${i}`, `o${(i + 1) % 10_000}`));
    expect(blockersOfFirst(ring)).toEqual([]);
  });
});
