import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Pods, ReplicaSets, Services } from '../api/built-in.js';
import { matchesSelector } from '../api/selector.js';
import { Store } from '../cache/store.js';
import { adoptable, matching, owned, referenced, referring, selected } from './relations.js';

const storeOf = (objects) => {
  const store = new Store();
  for (const object of objects) store.set(object);
  return store;
};
const named = (name, metadata = {}, more = {}) => ({
  metadata: { namespace: 'n', name, uid: name, ...metadata },
  ...more,
});
const names = (items) => items.map((item) => (item.metadata ?? item).name).sort();

const labels = fc.dictionary(
  fc.constantFrom('a', 'a.b', 'b', 'constructor'),
  fc.constantFrom('', '1', '12'),
  { maxKeys: 3 },
);
const some = fc.array(fc.record({ namespace: fc.constantFrom('n', 'n1'), labels }), {
  maxLength: 8,
});

it.each([
  ['selected', selected(Pods, ({ spec }) => spec.selector.matchLabels)],
  ['adoptable', adoptable(Pods)],
])('%s finds, in both directions, what a scan finds', (_name, relation) => {
  fc.assert(
    fc.property(some, some, (selectors, labelled) => {
      const parents = selectors.map(({ namespace, labels: matchLabels }, i) =>
        named(`s${i}`, { namespace }, { spec: { selector: { matchLabels } } }),
      );
      const pods = labelled.map((metadata, i) => named(`p${i}`, metadata));
      const goes = (parent, pod) =>
        parent.metadata.namespace === pod.metadata.namespace &&
        matchesSelector(parent.spec.selector, pod.metadata.labels);
      for (const parent of parents)
        expect(names(relation.of(parent, storeOf(pods)))).toEqual(
          names(pods.filter((pod) => goes(parent, pod))),
        );
      for (const pod of pods)
        expect(names(relation.parentsOf(pod, storeOf(parents), Services))).toEqual(
          names(parents.filter((parent) => goes(parent, pod))),
        );
    }),
    { seed: 1, numRuns: 200 },
  );
});

it('reads no more selectors to place a pod when there are more, though all share a label', () => {
  const relation = selected(Pods, ({ spec }) => spec.selector);
  const touched = (count) => {
    const store = storeOf(
      Array.from({ length: count }, (_, i) =>
        named(`s${i}`, {}, { spec: { selector: { all: 'x', app: `${i}` } } }),
      ),
    );
    let reads = 0;
    const counting = {
      count: (...args) => (reads++, store.count(...args)),
      by: (...args) => ((reads += store.count(...args)), store.by(...args)),
    };
    expect(
      names(relation.parentsOf(named('p', { labels: { all: 'x', app: '1' } }), counting, Services)),
    ).toEqual(['s1']);
    return reads;
  };
  expect(touched(1000)).toBe(touched(2));
});

it('does not count an object in another namespace as owned', () => {
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'Service', name: 's', uid: 's', controller: true },
  ];
  const pods = [
    named('here', { ownerReferences }),
    named('there', { namespace: 'other', ownerReferences }),
  ];
  expect(names(owned(Pods).of(named('s'), storeOf(pods)))).toEqual(['here']);
});

it('follows names in either direction', () => {
  const keys = ({ uses }) => uses;
  const [user, used] = [named('user', {}, { uses: ['n/used', 'n/missing'] }), named('used')];
  expect(referring(Pods, keys).of(used, storeOf([user]))).toEqual([user]);
  expect(names(referring(Pods, keys).parentsOf(user))).toEqual(['missing', 'used']);
  expect(referenced(Pods, keys).of(user, storeOf([used]))).toEqual([used]);
  expect(names(referenced(Pods, keys).parentsOf(used, storeOf([user])))).toEqual(['user']);
});

it.each([false, true])(
  'matching finds what a scan finds, with acrossNamespaces %s',
  (acrossNamespaces) => {
    const relation = matching(Pods, ({ selectors }) => selectors, { acrossNamespaces });
    const selector = fc.record({
      matchLabels: labels,
      matchExpressions: fc.subarray([
        { key: 'a', operator: 'Exists' },
        { key: 'b', operator: 'NotIn', values: ['1'] },
      ]),
    });
    const owners = fc.array(
      fc.record({
        namespace: fc.constantFrom('n', undefined),
        selectors: fc.array(selector, { maxLength: 2 }),
      }),
      { maxLength: 5 },
    );
    fc.assert(
      fc.property(owners, some, (specs, labelled) => {
        const parents = specs.map(({ namespace, selectors }, i) =>
          named(`s${i}`, { namespace }, { selectors }),
        );
        const pods = labelled.map((metadata, i) => named(`p${i}`, metadata));
        const goes = (parent, { metadata }) =>
          (acrossNamespaces || parent.metadata.namespace === metadata.namespace) &&
          parent.selectors.some((one) => matchesSelector(one, metadata.labels));
        for (const parent of parents)
          expect(names(relation.of(parent, storeOf(pods)))).toEqual(
            names(pods.filter((pod) => goes(parent, pod))),
          );
        for (const pod of pods)
          expect([...new Set(names(relation.parentsOf(pod, storeOf(parents), Services)))]).toEqual(
            names(parents.filter((parent) => goes(parent, pod))),
          );
      }),
      { seed: 1, numRuns: 200 },
    );
  },
);

it('places a pod among selectors of thousands of labels with work in proportion to them', () => {
  const relation = selected(Pods, ({ selector }) => selector);
  const many = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [`k${i}`, 'v']));
  const store = storeOf([
    named('all', {}, { selector: many }),
    named('differs-late', {}, { selector: { ...many, z: 'v' } }),
  ]);
  let characters = 0;
  const counting = {
    count: (index, value) => ((characters += value.length), store.count(index, value)),
    by: (index, value) => store.by(index, value),
  };
  expect(names(relation.parentsOf(named('p', { labels: many }), counting, Services))).toEqual([
    'all',
  ]);
  expect(characters).toBeLessThan(5000 * 1000);
});

it('wakes the other parents when the selector of one cannot be read', () => {
  const relation = matching(Pods, ({ selector }) => [selector]);
  const odd = named(
    'odd',
    {},
    { selector: { matchExpressions: [{ key: 'a', operator: 'Like' }] } },
  );
  const parents = storeOf([odd, named('plain', {}, { selector: {} })]);
  expect(names(relation.parentsOf(named('p'), parents, Services))).toEqual(['odd', 'plain']);
});

it.each([
  ['extensions/v1beta1', 'ReplicaSet', 'rs', ['rs']],
  ['apps/v1', 'replicaset', 'rs', ['rs']],
  ['batch/v1', 'Job', 'another', []],
])('wakes an owner named as %s %s by its uid', (apiVersion, kind, uid, woken) => {
  const ownerReferences = [{ apiVersion, kind, name: 'rs', uid, controller: true }];
  const pod = named('p', { ownerReferences });
  expect(names(owned(Pods).parentsOf(pod, storeOf([named('rs')]), ReplicaSets))).toEqual(woken);
});
