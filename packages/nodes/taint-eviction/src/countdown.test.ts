import { expect, it } from '@jest/globals';
import { backdated, continued, hasOutlived, limitsOn, soonest } from './countdown.js';

const UNREACHABLE = 'node.kubernetes.io/unreachable';
const NOT_READY = 'node.kubernetes.io/not-ready';
const taint = (key, more) => ({ key, effect: 'NoExecute', ...more });
const tolerate = (key, tolerationSeconds) => ({ key, operator: 'Exists', tolerationSeconds });
const limits = (tolerations, ...taints) =>
  limitsOn({ spec: { tolerations } }, { spec: { taints } });
const secondsLeft = (countdown, all, now) => soonest(countdown, all, now * 1000)?.leftMs / 1000;
const at = (seconds) => new Date(seconds * 1000).toISOString();

it.each([
  [[], [taint('a')], [0]],
  [[], [taint('a', { effect: 'NoSchedule' })], []],
  [[tolerate('a')], [taint('a')], []],
  [[tolerate('a', -5)], [taint('a')], [0]],
  [[tolerate('a', 9), tolerate()], [taint('a'), taint('b')], [9000]],
  [[tolerate(), tolerate('a', 9)], [taint('a')], []],
  [[{ key: 'a', value: 'x' }], [taint('a', { value: 'y' })], [0]],
])('limits a pod with %j under %j to %j ms', (tolerations, taints, expected) => {
  expect(limits(tolerations, ...taints).map(({ toleratedMs }) => toleratedMs)).toEqual(expected);
});

it.each([
  ['goes on when not-ready turns into unreachable', [NOT_READY], [UNREACHABLE], 200],
  ['starts again for another taint', ['a'], ['b'], 300],
  ['goes on beside a new taint', ['a'], ['b', 'a'], 200],
  ['ends sooner under a taint that is tolerated less', ['a'], ['a', 'brief'], 10],
])('a count %s', (_name, first, second, expected) => {
  const under = (keys) =>
    limits([tolerate('brief', 10), tolerate(undefined, 300)], ...keys.map((key) => taint(key)));
  const countdown = continued(continued(undefined, under(first), 0), under(second), 100_000);
  expect(secondsLeft(countdown, under(second), 100)).toBe(expected);
});

it.each([
  ['the taint', 'a', 899, 0, 200],
  ['the binding, if that came later', 'a', 0, 899, 200],
  ['now, if the taint has no time', 'a', undefined, 0, 300],
  ["now, if the taint's time is still to come", 'a', 5000, 0, 300],
  ['long ago', 'a', 99, 0, -600],
  ['long ago, but leaves an unreachable node its grace period', UNREACHABLE, 99, 0, 50],
])('a new leader counts from %s', (_name, key, addedAt, boundAt, expected) => {
  const all = limits(
    [tolerate(key, 300)],
    taint(key, { timeAdded: addedAt === undefined ? undefined : at(addedAt) }),
  );
  const conditions = [{ type: 'PodScheduled', lastTransitionTime: at(boundAt) }];
  const pod = { metadata: { creationTimestamp: at(0) }, status: { conditions } };
  const countdown = backdated(continued(undefined, all, 0), pod, all, {
    now: 0,
    wallNow: 1_000_000,
    graceMs: 50_000,
  });
  expect(secondsLeft(countdown, all, 0)).toBe(expected);
});

it.each([
  [UNREACHABLE, 10, 'True', 11, true],
  [NOT_READY, 10, 'True', 11, true],
  [UNREACHABLE, 10, 'False', 11, false],
  [UNREACHABLE, 10, 'True', 10, false],
  [UNREACHABLE, undefined, 'True', 11, false],
  ['a', 10, 'True', 11, false],
])('%s from %s is outlived by Ready=%s from %i: %s', (key, addedAt, status, since, expected) => {
  const conditions = [{ type: 'Ready', status, lastTransitionTime: at(since) }];
  const given = taint(key, { timeAdded: addedAt && at(addedAt) });
  expect(hasOutlived({ status: { conditions } }, given)).toBe(expected);
});
