import { expect, it } from '@jest/globals';
import { NOW, pod } from './objects.fixture.js';
import { inScaleDownOrder } from './scale-down-order.js';

const cost = (text) => ({
  metadata: { annotations: { 'controller.kubernetes.io/pod-deletion-cost': text } },
});
const restarts = (...counts) => ({
  status: { containerStatuses: counts.map((restartCount) => ({ restartCount })) },
});
const initRestarts = (restartPolicy) => ({
  spec: { initContainers: [{ name: 'init', restartPolicy }] },
  status: { initContainerStatuses: [{ name: 'init', restartCount: 9 }] },
});
const crowded = { spec: { nodeName: 'crowded' } };

function first(pods, honoursDeletionCost = true) {
  const family = [...pods, pod('sibling', crowded)];
  return inScaleDownOrder(pods, { family, now: NOW, honoursDeletionCost })[0].metadata.uid;
}

// Where it can, the pod that stays loses on the next rule, so each row also proves the precedence.
it.each([
  ['unbound before bound', { spec: { nodeName: undefined } }, { phase: 'Pending' }],
  ['pending before unknown', { phase: 'Pending', readyFor: 1 }, { phase: 'Unknown' }],
  ['unknown before running', { phase: 'Unknown', readyFor: 1 }, {}],
  ['unready before ready', cost('5'), { readyFor: 1 }],
  ['cheap before dear', cost('-1'), crowded],
  ['a cost that is no number as none', cost('x9'), cost('1')],
  ['a cost beyond 32 bits as none', cost('2147483648'), cost('1')],
  ['crowded before alone', { ...crowded, readyFor: 900 }, { readyFor: 1 }],
  ['newly ready before long ready', { readyFor: 10 }, { readyFor: 100, ...restarts(5) }],
  ['by the most restarts of one container', { ...restarts(3, 0), age: 900 }, restarts(2, 2)],
  ["by a container's restarts before a sidecar's", restarts(1), initRestarts('Always')],
  ["by a sidecar's restarts", { ...initRestarts('Always'), age: 900 }, {}],
  ['young before old, whatever an init container did', {}, { ...initRestarts(), age: 900 }],
])('deletes %s', (_rule, goes, stays) => {
  const pods = [pod('a-stays', stays), pod('b-goes', goes)];
  expect([first(pods), first(pods.toReversed())]).toEqual(['b-goes', 'b-goes']);
});

it('leaves pods of like age to the chance of their uids', () => {
  expect(
    first([pod('b', { age: 600, readyFor: 600 }), pod('a', { age: 1000, readyFor: 1000 })]),
  ).toBe('a');
});

it('ignores the cost when its feature gate is off', () => {
  expect(first([pod('b', cost('-1')), pod('a')], false)).toBe('a');
});

it("looks at each sidecar's name once", () => {
  let looks = 0;
  const names = Array.from({ length: 100 }, (_, i) => `c${i}`);
  const initContainers = names.map((name) =>
    Object.defineProperty({ restartPolicy: 'Always' }, 'name', { get: () => (looks++, name) }),
  );
  const initContainerStatuses = names.map((name) => ({ name, restartCount: 1 }));
  first([pod('a', { spec: { initContainers }, status: { initContainerStatuses } })]);
  expect(looks).toBe(100);
});
