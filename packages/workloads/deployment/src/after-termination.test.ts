import { expect, it } from '@jest/globals';
import { roomFor } from '@kcm/replica-control';
import fc from 'fast-check';
import { boundsOf } from './bounds.js';
import { deployment, set } from './objects.fixture.js';
import { rolloutStep } from './rollout.js';

/** The decisions of both controllers, where each pod and status moves only when told to. */
function simulation(spec) {
  const { replicas, maxTotal } = boundsOf(deployment(spec));
  const sized = (size) => ({ size, generation: 1, observed: 0, reported: 0 });
  const pods = { starting: 0, up: 0, terminating: 0, planned: 0 };
  const state = { a: { ...sized(replicas), ...pods, up: replicas, reported: replicas } };
  let target = 'b';
  const liveIn = (one) => one.starting + one.up + one.terminating;
  const setOf = (name) => {
    const { size, generation, observed, reported } = state[name];
    return set(name, size, reported, {
      sizedFor: [replicas, maxTotal],
      metadata: { generation },
      status: { observedGeneration: observed },
    });
  };
  const move = (from, to) => (one) => {
    if (one[from] === 0) return;
    one[from]--;
    if (to) one[to]++;
  };
  const steps = {
    /** Plans pods, which are made later, whatever has become of its size by then. */
    reconcile(one, name) {
      if (one.planned > 0) return;
      const occupancy = (of) => ({ set: setOf(of), live: liveIn(state[of]) });
      const siblings = Object.keys(state).filter((other) => other !== name);
      one.planned = roomFor(occupancy(name), siblings.map(occupancy)).count;
      while (one.starting + one.up > one.size)
        move(one.starting ? 'starting' : 'up', 'terminating')(one);
      one.observed = one.generation;
      one.reported = one.up;
    },
    create: move('planned', 'starting'),
    ready: move('starting', 'up'),
    evict: move('up', 'terminating'),
    end: move('terminating'),
  };
  function decide() {
    const sets = Object.keys(state).map(setOf);
    const current = sets.find(({ metadata }) => metadata.name === target);
    const family = { current, old: sets.filter((one) => one !== current) };
    const { create, resizes = [] } = rolloutStep(deployment(spec), family, () => undefined);
    if (create !== undefined) state[target] = { ...sized(create), ...pods };
    for (const resize of resizes) {
      const one = state[resize.set.metadata.name];
      Object.assign(one, { size: resize.replicas, generation: one.generation + 1 });
    }
  }
  const live = () => Object.values(state).reduce((sum, one) => sum + liveIn(one), 0);
  return {
    act(verb, name) {
      if (verb === 'retarget') target = name;
      else if (verb === 'decide') decide();
      else if (state[name]) steps[verb](state[name], name);
      if (live() > maxTotal) throw new Error(`${live()} pods exist, and ${maxTotal} are allowed`);
    },
    isDone: () => state[target]?.up === replicas && live() === replicas,
  };
}

it('never has more pods than replicas plus surge, and ends, through rollovers, undos and evictions', () => {
  const specs = fc.record({
    replicas: fc.integer({ min: 1, max: 8 }),
    surge: fc.nat(4),
    unavailable: fc.nat(3),
  });
  const orderly = ['decide', 'reconcile', 'create', 'ready', 'end'];
  const verbs = fc.constantFrom(...orderly, 'decide', 'reconcile', 'create', 'evict', 'retarget');
  const names = ['a', 'b', 'c'];
  const events = fc.array(fc.tuple(verbs, fc.constantFrom(...names)), {
    minLength: 150,
    maxLength: 200,
  });
  const property = fc.property(specs, events, (spec, script) => {
    const { act, isDone } = simulation(spec);
    for (const [verb, name] of script) act(verb, name);
    for (let round = 0; round < 100 && !isDone(); round++) {
      for (const verb of orderly) for (const name of names) act(verb, name);
    }
    expect(isDone()).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
