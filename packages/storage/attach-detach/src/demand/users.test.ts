import { expect, it } from '@jest/globals';
import { stateOf } from '../nodes/node-state.js';
import { usersOf } from './users.js';

const COUNT = 500;
const names = Array.from({ length: COUNT }, (_, i) => `kubernetes.io/fc/[${i}]`);

/** A list that counts how often its items are read. */
function counting(items) {
  const reads = { count: 0 };
  const get = (target, key) => (reads.count++, target[key]);
  return [new Proxy(items, { get }), reads];
}

it("reads a pod's volumes a few times in all, not once for each of them", () => {
  const [volumes, reads] = counting(names.map((_, i) => ({ name: `v${i}`, fc: { wwids: [i] } })));
  const pod = { metadata: { name: 'big' }, spec: { nodeName: 'a', volumes } };
  const caches = { pods: { by: () => [pod] }, persistentVolumes: { by: () => [] } };
  for (const name of names) expect(usersOf(name, caches)).toMatchObject([{ volume: { name } }]);
  expect(reads.count).toBeLessThan(10 * COUNT);
});

it("reads a node's reports a few times in all, not once for each volume", () => {
  const [volumesInUse, reads] = counting(names);
  const node = { metadata: {}, status: { volumesInUse } };
  for (const name of names) expect(stateOf(node, name).isInUse).toBe(true);
  expect(reads.count).toBeLessThan(10 * COUNT);
});
