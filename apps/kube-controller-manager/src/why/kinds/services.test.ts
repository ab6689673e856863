import { expect, it } from '@jest/globals';
import { nearestPods } from './services.js';

const pods = Object.entries({
  web1: { app: 'web', tier: 'front' },
  web2: { app: 'web', tier: 'front', extra: 'x' },
  canary: { app: 'web' },
  db: { app: 'postgres', tier: 'back' },
  bare: undefined,
}).map(([name, labels]) => ({ metadata: { name, labels } }));

it.each([
  [{ app: 'webs', tier: 'front' }, ['web1', 'web2']],
  [{ app: 'postgresql' }, ['db']],
  [{ app: 'web', track: 'stable' }, ['web1', 'web2', 'canary']],
  [{ name: 'web' }, []],
  [{ app: 'zzz' }, []],
  [{ constructor: 'web' }, []],
])('finds the pods nearest to %j', (selector, names) => {
  expect(nearestPods(selector, pods).map(({ metadata }) => metadata.name)).toEqual(names);
});
