import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { shapeOf } from '../api/shape.js';
import { Subscribers } from './subscribers.js';
import { Sharing } from './sharing.js';
import { Store } from './store.js';

const object = (name, more = {}) => ({
  metadata: { name, uid: name, resourceVersion: '1' },
  ...more,
});

it('agrees with a scan after any sets and deletes, whenever the index was added', () => {
  const byTag = ({ tags }) => tags;
  const step = fc.record({
    namespace: fc.constantFrom('a', 'b'),
    name: fc.constantFrom('x', 'y', '__proto__'),
    tags: fc.option(fc.array(fc.constantFrom('p', 'q'), { maxLength: 3 })),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30 }), fc.boolean(), (steps, early) => {
      const store = new Store(early ? [byTag] : []);
      const model = new Map();
      for (const { tags, ...metadata } of steps) {
        const key = `${metadata.namespace}/${metadata.name}`;
        if (tags) store.set(model.set(key, { metadata, tags }).get(key));
        else {
          store.delete(metadata);
          model.delete(key);
        }
      }
      const tagged = [...model.values()].filter(({ tags }) => tags.includes('p'));
      expect(new Set(store.by(byTag, 'p'))).toEqual(new Set(tagged));
      expect([store.count(byTag, 'p'), store.size, store.list().length]).toEqual([
        tagged.length,
        model.size,
        model.size,
      ]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it('keeps an index right when objects change while it is being built', async () => {
  const store = new Store();
  const tagged = (name, tag) => ({ metadata: { name }, tag });
  for (const name of 'abcd') store.set(tagged(name, 'old'));
  const slowly = ({ tag }) => {
    for (const endsAt = performance.now() + 11; performance.now() < endsAt;);
    return [tag];
  };
  const built = store.build(slowly);
  store.set(tagged('a', 'new'));
  store.set(tagged('c', 'new'));
  store.delete({ name: 'd' });
  const names = (tag) =>
    store
      .by(slowly, tag)
      .map(({ metadata }) => metadata.name)
      .sort();
  expect([names('old'), names('new')]).toEqual([['b'], ['a', 'c']]);
  await built;
  expect([names('old'), names('new')]).toEqual([['b'], ['a', 'c']]);
});

it('shares equal values between siblings and between versions', () => {
  const sharing = new Sharing();
  const fresh = (name, phase) =>
    object(name, { spec: { containers: [{ name: 'c' }] }, status: { phase } });
  const a = sharing.share(fresh('a', 'Pending'), undefined);
  const later = sharing.share(fresh('a', 'Running'), a);
  expect(sharing.share(fresh('b', 'Pending'), undefined).spec.containers).toBe(a.spec.containers);
  expect(later.spec).toBe(a.spec);
  expect(later).toEqual(fresh('a', 'Running'));
  expect(sharing.share(fresh('a', 'Running'), later)).toBe(later);
});

it('never changes what an object says by sharing', () => {
  const value = fc.dictionary(
    fc.constantFrom('a', 'b'),
    fc.constantFrom(1, '1', null, [], {}, [1], [1, 1], { 0: 1 }, { a: 1 }, [
      { a: 1 },
      { a: 1, b: 2 },
    ]),
  );
  const section = fc.record({ spec: value, status: value }, { requiredKeys: [] });
  const sharing = new Sharing();
  fc.assert(
    fc.property(section, section, (before, after) => {
      const copy = (more) => JSON.parse(JSON.stringify(object('a', more)));
      expect(sharing.share(copy(after), sharing.share(copy(before), undefined))).toEqual(
        copy(after),
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});

it('announces each object once to a follower, though changes overtake the announcing', async () => {
  const subscribers = new Subscribers();
  const [a, b, c] = ['a', 'b', 'c'].map((name) => object(name, { n: 1 }));
  const heard = [];
  const listener = (current, previous) => {
    heard.push([current?.metadata.name, current?.n, previous?.n]);
    if (current !== a) return;
    subscribers.notifier()({ ...b, n: 2 }, b);
    subscribers.notifier()(undefined, c);
  };
  await subscribers.add(shapeOf(['n']), listener, new AbortController().signal, [a, b, c]);
  expect(heard).toEqual([
    ['a', 1, undefined],
    ['b', 2, undefined],
  ]);
});

it('shares with the last object of the same owner, until that is deleted', () => {
  const sharing = new Sharing();
  const podOf = (uid, name) => {
    const metadata = { name, uid: name, ownerReferences: [{ uid, controller: true }] };
    return sharing.share({ metadata, spec: { of: uid } }, undefined);
  };
  const [first, , second] = [podOf('x', 'a'), podOf('y', 'b'), podOf('x', 'c'), podOf('y', 'd')];
  expect(second.spec).toBe(first.spec);
  sharing.forget(second);
  expect(podOf('x', 'e').spec).not.toBe(first.spec);
});

it('files by forty indexes, and does not ask again about a version that was filed nowhere', () => {
  const asked = [];
  const indexes = Array.from({ length: 40 }, (_, i) => (one) => {
    if (i === 0) asked.push(one.under);
    return one.under === i ? ['here'] : [];
  });
  const store = new Store(indexes);
  const filed = () => [...indexes.keys()].filter((i) => store.count(indexes[i], 'here') > 0);
  for (const under of [32, 0, 29, 30, 1]) {
    store.set(object('a', { under }));
    expect(filed()).toEqual([under]);
  }
  store.delete({ name: 'a' });
  expect(filed()).toEqual([]);
  expect(asked).toEqual([32, 0, 0, 29, 30, 1]);
});
