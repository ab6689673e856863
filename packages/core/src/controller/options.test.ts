import { expect, it } from '@jest/globals';
import { Deployments, Pods } from '../api/built-in.js';
import { defineCustomController } from './controller.js';
import { option } from './options.js';
import { allow, anything, permits, subresource } from './permissions.js';

const controller = defineCustomController({
  name: 'c',
  options: {
    size: option.integer('c-size', 5, '', { min: 1, max: 10 }),
    wait: option.duration('c-wait', '1m'),
    on: option.boolean('c-on', true),
  },
  enabled: ({ on }) => on,
  start: () => undefined,
});

it('gives other values to a copy', () => {
  const copy = controller.with({ size: 7, wait: undefined }).with({ on: false });
  expect([copy.values, copy.isEnabled]).toEqual([{ size: 7, wait: 60_000, on: false }, false]);
  expect([controller.values.size, controller.isEnabled]).toEqual([5, true]);
});

it.each([
  [{ size: 11 }, 'size (--c-size) of c: it must be at most 10'],
  [{ size: 1.5 }, '1.5 is not a usable integer'],
  [{ wait: -1 }, 'it must be at least 0s'],
  [{ wait: '1m' }, '1m is not a usable duration'],
  [{ constructor: 1 }, 'c has no option named "constructor"'],
])('refuses %j', (values, message) => {
  expect(() => controller.with(values)).toThrow(message);
});

it("reads Go's spellings", () => {
  const { on, size } = controller.options;
  expect(['1', 'T', 'False'].map(on.parse)).toEqual([true, true, false]);
  expect(() => on.parse('yes')).toThrow('neither true nor false');
  expect(() => size.parse('')).toThrow('not a whole number');
});

it.each([
  [allow(Pods, 'update'), subresource(Pods, 'status'), false],
  [allow(Pods, 'delete'), Pods, false],
  [allow(subresource(anything, 'scale'), 'update'), subresource(Deployments, 'scale'), true],
  [allow(subresource(anything, 'scale'), 'update'), Deployments, false],
  [allow(anything, 'update'), subresource(Pods, 'status'), true],
])('reads a permission as RBAC does (%#)', (permission, target, permitted) => {
  expect(permits([permission], 'update', target)).toBe(permitted);
});
