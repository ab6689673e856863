import { describe, expect, it } from '@jest/globals';
import { decide, stateOf, type OwnerState } from './decision.js';
import { refTo, thing, WAITING } from './objects.fixture.js';

describe('an owner', () => {
  it.each([
    ['that is not found is gone', undefined, 'gone'],
    ['whose name has passed to another object is gone', thing('a', { uid: 'new' }), 'gone'],
    ['that is being deleted in the foreground is waiting', thing('a', WAITING), 'waiting'],
    ['with only the finalizer is alive', thing('a', { finalizers: WAITING.finalizers }), 'alive'],
    ['that is orphaning is alive', thing('a', { ...WAITING, finalizers: ['orphan'] }), 'alive'],
    ['in its grace period is alive', thing('a', { deletionTimestamp: 'now' }), 'alive'],
  ])('%s', (_name, found, state) => {
    expect(stateOf(refTo('a'), found)).toBe(state);
  });
});

describe('a dependent', () => {
  const decision = (states: OwnerState[], finalizers: string[] = [], hasDependents = false) => {
    const ownerReferences = states.map((state) => refTo(state));
    return decide(thing('it', { ownerReferences, finalizers }), states, hasDependents);
  };

  it.each<[OwnerState[]]>([
    [[]],
    [['alive']],
    [['gone', 'unknown']],
    [['alive', 'gone', 'unknown']],
  ])('whose owners are %j is left as it is', (states) => {
    expect(decision(states)).toEqual({ action: 'keep' });
  });

  it('with a live owner loses only the other references', () => {
    const remaining = [refTo('alive')];
    expect(decision(['gone', 'alive', 'waiting'])).toEqual({ action: 'unlink', remaining });
  });

  it('of an orphan deletion that missed it stays, whatever its other owners', () => {
    expect(decision(['gone', 'orphaned'])).toEqual({ action: 'unlink', remaining: [] });
    const remaining = [refTo('unknown')];
    expect(decision(['orphaned', 'unknown'])).toEqual({ action: 'unlink', remaining });
  });

  it.each<[OwnerState[], string[], boolean, string]>([
    [['gone'], [], true, 'Background'],
    [['waiting'], [], false, 'Background'],
    [['gone', 'waiting'], [], true, 'Foreground'],
    [['gone'], ['foregroundDeletion'], false, 'Foreground'],
    [['gone'], ['orphan'], true, 'Orphan'],
    [['waiting'], ['orphan'], true, 'Orphan'],
  ])(
    'with owners %j, finalizers %j and dependents (%j) goes as %s',
    (states, held, has, policy) => {
      expect(decision(states, held, has)).toEqual({ action: 'delete', policy });
    },
  );
});
