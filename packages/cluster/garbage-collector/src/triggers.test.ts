import { expect, it } from '@jest/globals';
import type { KubeObject, Queue } from '@kcm/core';
import { Triggers } from './triggers.js';
import { catalog, graphOf, refTo, thing, Things, WAITING } from './objects.fixture.js';

const child = (name: string) =>
  thing(name, { ownerReferences: [refTo('owner', { blockOwnerDeletion: true })] });

/** Tells the triggers of a change that left `cached` behind, and returns the delay of each name queued. */
function tell(
  cached: KubeObject[],
  change: { from?: KubeObject; to?: KubeObject },
  deleted = new Set<string>(),
) {
  const delaysMs: Record<string, number> = {};
  const addAfter = (key: string, delayMs: number) => (delaysMs[key.split('/').at(-1)!] = delayMs);
  const queue = { add: (key: string) => addAfter(key, 0), addAfter } as unknown as Queue;
  new Triggers({
    graph: graphOf(cached),
    kinds: { catalog, watched: new Map() },
    owners: { deleted, forget: () => undefined },
    unresolved: new Set(),
    search: { forget: () => undefined },
    deletions: queue,
    orphanings: queue,
  }).changed(Things, change.to, change.from);
  return delaysMs;
}

it('queues nothing for a dependent that comes or goes under a live owner', () => {
  expect(tell([thing('owner'), child('a')], { to: child('a') })).toEqual({});
  expect(tell([thing('owner')], { from: child('a') })).toEqual({});
});

it('gives the dependents of a foreground deletion a moment to appear, if none has', () => {
  const change = { from: thing('owner'), to: thing('owner', WAITING) };
  expect(tell([change.to], change)).toEqual({ owner: 100 });
  expect(tell([change.to, child('a')], change)).toEqual({ owner: 0, a: 0 });
});

it('looks at a waiting owner less often while it has many dependents, and at once after the last', () => {
  const owner = thing('owner', WAITING);
  const many = Array.from({ length: 1000 }, (_, i) => child(`o${i}`));
  expect(tell([owner, ...many], { from: child('a') })).toEqual({ owner: 100 });
  expect(tell([owner], { from: child('a') })).toEqual({ owner: 0 });
});

it('remembers a deletion only while something refers to the object', () => {
  const deleted = new Set<string>();
  tell([child('a'), child('b')], { from: thing('owner') }, deleted);
  tell([child('b')], { from: child('a') }, deleted);
  expect([...deleted]).toEqual(['owner']);
  tell([], { from: child('b') }, deleted);
  expect([...deleted]).toEqual([]);
});
