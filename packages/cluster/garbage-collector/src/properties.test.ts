import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { Policy } from './decision.js';
import { refTo, thing, Things } from './objects.fixture.js';
import { Simulation } from './simulation.fixture.js';
import { KINDS, type World } from './world.fixture.js';

const owners = fc.array(fc.record({ index: fc.nat(), blocks: fc.boolean() }), { maxLength: 3 });
const policy = fc.constantFrom<Policy>('Background', 'Foreground', 'Orphan');
const create = fc.record({
  verb: fc.constant('create'),
  kind: fc.constantFrom(...KINDS.keys()),
  finalizers: fc.constantFrom([], [], [], ['orphan'], ['foregroundDeletion']),
  owners,
});
const adopt = fc.record({ verb: fc.constant('adopt'), index: fc.nat(), owners });
const remove = fc.record({ verb: fc.constant('delete'), index: fc.nat(), policy });
const action = fc.oneof(create, adopt, remove);
type Action = typeof action extends fc.Arbitrary<infer A> ? A : never;
type Owners = typeof owners extends fc.Arbitrary<infer O> ? O : never;

const history = fc.record({
  seed: fc.nat(),
  faultRate: fc.constantFrom(0, 0.2),
  graph: fc.array(create, { minLength: 2, maxLength: 8 }),
  whileDown: fc.array(action, { maxLength: 5 }),
  whileUp: fc.array(fc.tuple(action, fc.nat(15)), { maxLength: 25, size: 'max' }),
});
type History = typeof history extends fc.Arbitrary<infer H> ? H : never;

/** Someone who makes, adopts and deletes objects, and may name an owner that is gone. */
function user(world: World) {
  const made: { kind: (typeof KINDS)[number]; name: string }[] = [];
  const references = (wanted: Owners, isNamespaced: boolean) =>
    wanted.flatMap(({ index, blocks }) => {
      const owner = made[index % made.length];
      // Naming an owner after its orphan deletion has begun is the race that the manual describes.
      if (!owner || world.orphaners.has(owner.name)) return [];
      if (owner.kind.namespaced && !isNamespaced) return [];
      return [refTo(owner.name, { kind: owner.kind.kind, blockOwnerDeletion: blocks })];
    });
  return (action: Action) => {
    if (action.verb === 'create') {
      const [kind, name] = [KINDS[action.kind]!, `o${made.length}`];
      const ownerReferences = references(action.owners, kind.namespaced);
      const namespace = kind.namespaced ? 'here' : undefined;
      made.push({ kind, name });
      world.store(kind, thing(name, { namespace, ownerReferences, finalizers: action.finalizers }));
      return;
    }
    const { view, object } = world.objects.get(made[action.index % made.length]!.name) ?? {};
    if (!view || !object) return;
    if (action.verb === 'adopt') {
      const ownerReferences = references(action.owners, view.namespaced);
      world.store(view, { metadata: { ...object.metadata, ownerReferences } });
    } else if (!object.metadata.deletionTimestamp) world.delete(view, object, action.policy);
  };
}

async function play({ seed, faultRate, graph, whileDown, whileUp }: History) {
  const simulation = new Simulation(seed, faultRate);
  const act = user(simulation.world);
  [...graph, ...whileDown].forEach(act);
  await simulation.start();
  for (const [action, steps] of whileUp) {
    act(action);
    await simulation.run(steps);
  }
  await simulation.run(20_000);
  simulation.passTime();
  const hasEnded = await simulation.run(20_000);
  const { objects } = simulation.world;
  const unfinished = [...objects.values()]
    .map(({ object }) => object.metadata)
    .filter(
      ({ deletionTimestamp, ownerReferences = [] }) =>
        deletionTimestamp ?? ownerReferences.some(({ uid }) => !objects.has(uid)),
    );
  return { offences: simulation.offences, hasEnded, unfinished };
}

describe('on random graphs, with events and answers in any order', () => {
  it('never deletes an object that has a live owner or was orphaned, and always finishes', async () => {
    const property = fc.asyncProperty(history, async (one) => {
      expect(await play(one)).toEqual({ offences: [], hasEnded: true, unfinished: [] });
    });
    await fc.assert(property, { seed: 4, numRuns: 600 });
  });
});

it('collects the dependent of an owner that comes and goes unseen by any watch', async () => {
  const simulation = new Simulation(1);
  const { world } = simulation;
  const owner = thing('owner');
  world.lane(Things).stored.put(owner.metadata, owner);
  world.store(Things, thing('child', { ownerReferences: [refTo('owner')] }));
  await simulation.start();
  await simulation.run(Infinity);
  expect(world.objects.has('child')).toBe(true);
  world.lane(Things).stored.put(owner.metadata, undefined);
  simulation.passTime();
  await simulation.run(Infinity);
  expect(world.objects.has('child')).toBe(false);
});

it('finds by polling a kind that appears with no change to any object', async () => {
  const simulation = new Simulation(1);
  const { world } = simulation;
  world.store(KINDS[1]!, thing('dangling', { ownerReferences: [refTo('nobody')] }));
  simulation.served = [Things];
  await simulation.start();
  await simulation.run(Infinity);
  simulation.served = KINDS;
  await simulation.run(Infinity);
  expect(world.objects.size).toBe(1);
  simulation.passTime();
  await simulation.run(Infinity);
  expect(world.objects.size).toBe(0);
});

describe('when dependents are listed before their owners', () => {
  const Parts = KINDS[1]!;
  async function started() {
    const simulation = new Simulation(1);
    const { world } = simulation;
    world.store(Things, thing('owner'));
    world.store(Parts, thing('kept', { ownerReferences: [refTo('owner')] }));
    world.lane(Parts).advance(true);
    await simulation.start();
    return { simulation, world, owners: world.lane(Things) };
  }

  it('spends no key and no request on a settled cluster, or on a dependent that is deleted', async () => {
    const { simulation, world } = await started();
    await simulation.run(Infinity);
    const { metadata } = world.objects.get('kept')!.object;
    world.store(Parts, { metadata: { ...metadata, deletionTimestamp: 'now', finalizers: ['a'] } });
    await simulation.run(Infinity);
    world.delete(Parts, { metadata }, 'Background');
    await simulation.run(Infinity);
    expect([simulation.reconcileCount, simulation.requestCount]).toEqual([0, 0]);
    expect(simulation.queuedCount).toBe(0);
  });

  it("queues them if the owners' list fails", async () => {
    const { simulation, owners } = await started();
    expect(simulation.queuedCount).toBe(0);
    owners.failure = 'forbidden';
    await setImmediate();
    await setImmediate();
    expect(simulation.queuedCount).toBe(1);
    await simulation.run(Infinity);
  });
});

/** A collector that has caught up with 10,000 objects, each owned by the one that `ownerOf` gives. */
async function settledOn(ownerOf: (i: number) => number) {
  const simulation = new Simulation(1);
  const { world } = simulation;
  world.store(Things, thing('o0'));
  for (let i = 1; i <= 10_000; i++) {
    const ownerReferences = [refTo(`o${ownerOf(i)}`, { blockOwnerDeletion: true })];
    world.store(Things, thing(`o${i}`, { ownerReferences }));
  }
  await simulation.start();
  await simulation.run(Infinity);
  const deleteRoot = (policy: Policy) => {
    world.delete(Things, world.objects.get('o0')!.object, policy);
    return simulation.run(1_000_000);
  };
  return { simulation, world, deleteRoot };
}

describe('with 10,000 objects', () => {
  it.each<Policy>(['Background', 'Foreground'])('collects a chain in the %s', async (policy) => {
    const { simulation, world, deleteRoot } = await settledOn((i) => i - 1);
    expect(await deleteRoot(policy)).toBe(true);
    expect(simulation.offences).toEqual([]);
    expect(world.objects.size).toBe(0);
  });

  it('spends nothing while their owner lives, and one request on each when it goes', async () => {
    const { simulation, world, deleteRoot } = await settledOn(() => 0);
    expect(simulation.reconcileCount).toBe(0);
    await deleteRoot('Background');
    expect(world.objects.size).toBe(0);
    expect(simulation.requestCount).toBe(10_001);
  });
});
