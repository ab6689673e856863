import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { claimOf, volumeOf } from '../objects.fixture.js';
import { FreeVolumes } from './free-volumes.js';
import { Matcher } from './matcher.js';
import { offerOf, requestOf } from './requirements.js';

function lookup(objects) {
  const by = (index, value) => objects.filter((one) => index(one).includes(value));
  const get = ({ name }) => objects.find(({ metadata }) => metadata.name === name);
  return { size: objects.length, by, get, count: (...args) => by(...args).length };
}

function matcherOf(drafts, claims = []) {
  const volumes = drafts.map((draft) => ({ ...draft, status: { phase: 'Available' } }));
  const woken = [];
  const matcher = new Matcher(
    { volumes: lookup(volumes), claims: lookup(claims) },
    { wakeVolume: (name) => woken.push(name), isBeingScrubbed: () => false },
  );
  for (const volume of volumes) matcher.noteVolume(volume.metadata.name, volume);
  return { matcher, volumes, woken };
}

const claim = (name, size, spec) => claimOf(name, size, spec, { uid: name });

const traits = fc.record({
  size: fc.integer({ min: 1, max: 6 }),
  label: fc.constantFrom(undefined, 'common', 'common', 'common', 'rare'),
  spec: fc.record({
    accessModes: fc.subarray(['ReadWriteOnce', 'ReadWriteMany', 'ReadOnlyMany'], { minLength: 1 }),
    storageClassName: fc.constantFrom('', 'a', 'a', 'a'),
    volumeMode: fc.constantFrom('Block', 'Filesystem', 'Filesystem', 'Filesystem'),
    volumeAttributesClassName: fc.constantFrom('gold', undefined, undefined, undefined),
  }),
});

it('gives each claim what a search of every volume would, and no volume twice', () => {
  let matches = 0;
  const many = fc.noBias(fc.array(traits, { minLength: 10, maxLength: 40 }));
  const property = fc.property(many, many, (offered, asked) => {
    const left = offered.map((one, i) => ({ ...one, name: `v${100 + i}` }));
    const { matcher } = matcherOf(
      left.map(({ name, size, label, spec }) =>
        volumeOf(name, `${size * 1024}Mi`, spec, { labels: label && { label } }),
      ),
    );
    for (const [i, { size, label, spec }] of asked.entries()) {
      const wanted = claim(`c${i}`, `${size}Gi`, {
        ...spec,
        selector: label && { matchLabels: { label } },
      });
      const [best] = left
        .filter((one) => one.size >= size && (!label || one.label === label))
        .filter((one) => spec.accessModes.every((mode) => one.spec.accessModes.includes(mode)))
        .filter((one) =>
          Object.keys(spec).every((k) => k === 'accessModes' || one.spec[k] === spec[k]),
        )
        .sort((a, b) => a.spec.accessModes.length - b.spec.accessModes.length || a.size - b.size);
      const chosen = matcher.choose(wanted);
      expect(chosen?.metadata.name).toBe(best?.name);
      if (!chosen) continue;
      expect(matcher.reserve(chosen, wanted)).toBe(true);
      left.splice(left.indexOf(best), 1);
      matches++;
    }
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
  expect(matches).toBeGreaterThan(400);
});

it('looks at a few of many volumes for one claim', () => {
  const free = new FreeVolumes();
  const seen = new Set();
  for (let i = 1; i <= 2000; i++) {
    const get = (offer, key) => (seen.add(i), offer[key]);
    free.add(new Proxy(offerOf(volumeOf(`v${i}`, `${i}Gi`)), { get }));
  }
  free.delete('v1500');
  seen.clear();
  expect(free.best(requestOf(claim('c', '1500Gi')), () => true).volume.metadata.name).toBe('v1501');
  expect(seen.size).toBeLessThan(20);
});

it('keeps a volume for a claim whose write may yet land, and frees it after a refusal', () => {
  const { matcher, volumes, woken } = matcherOf([volumeOf('a'), volumeOf('b')]);
  const [unsure, refused] = [claim('unsure'), claim('refused')];
  for (const one of [unsure, refused]) matcher.reserve(matcher.choose(one), one);
  matcher.noteFailure(unsure, true);
  for (const one of [unsure, refused]) matcher.noteFailure(one, false);
  expect([unsure, refused].map((one) => matcher.reservedFor(one))).toEqual([volumes[0], undefined]);
  expect(matcher.reserve(volumes[0], refused)).toBe(false);
  expect(woken).toEqual(['b']);
});

it('wakes one waiting claim for a new volume, and has the volume look on after that claim', () => {
  const { matcher, woken } = matcherOf([]);
  for (const one of [claim('large', '9Gi'), claim('first'), claim('second')]) matcher.choose(one);
  matcher.noteVolume('v', { ...volumeOf('v'), status: { phase: 'Available' } });
  expect(matcher.offer('v')).toBe('shop/first');
  matcher.stopWaiting('shop/first');
  expect(woken).toEqual(['v']);
  expect(matcher.offer('v')).toBe('shop/second');
});

it('leaves a volume to a claim that names it, unless that claim cannot have it', () => {
  const naming = [claim('a', '1Gi', { volumeName: 'a' }), claim('b', '9Gi', { volumeName: 'b' })];
  const { matcher } = matcherOf([volumeOf('a'), volumeOf('b', '2Gi')], naming);
  expect(matcher.choose(claim('other')).metadata.name).toBe('b');
});

it('is not stopped by a claim that names a volume and asks for an absurd size', () => {
  const { matcher } = matcherOf([volumeOf('a')], [claim('odd', '1e9999', { volumeName: 'a' })]);
  expect(matcher.choose(claim('other')).metadata.name).toBe('a');
});
