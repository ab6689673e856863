import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { byScope, findDevice, scopesOf, selectsByName } from './devices.js';
import { DeviceExpressions } from './expressions.js';
import { evictionTime } from './tolerations.js';

const taint = { key: 'a', value: 'v', effect: 'NoExecute', timeAdded: '1970-01-01T00:00:01Z' };
const lasting = (tolerationSeconds) => ({ key: 'a', operator: 'Exists', tolerationSeconds });

it.each([
  [[], 1000],
  [[{ key: 'a', value: 'other' }], 1000],
  [[{ key: 'a', value: 'v', effect: 'NoSchedule' }], 1000],
  [[lasting(-5)], 1000],
  [[lasting(60), lasting(5)], 6000],
  [[lasting(5), lasting(undefined)], undefined],
])('under the tolerations %j a taint evicts at %s', (tolerations, time) => {
  expect(evictionTime(taint, { tolerations })).toBe(time);
});

it('evicts for no other effect', () => {
  expect(evictionTime({ ...taint, effect: 'NoSchedule' }, {})).toBeUndefined();
});

it('finds a device only in the newest generation of its pool', () => {
  const slice = (generation, name) => ({ spec: { pool: { generation }, devices: [{ name }] } });
  const pool = [slice(1, 'old'), slice(1, 'kept'), slice(2, 'kept')];
  expect(findDevice(pool, 'old')).toBeUndefined();
  expect(findDevice(pool, 'kept').slice).toBe(pool[2]);
});

it('files every rule where each device that it selects looks for it', () => {
  const name = fc.constantFrom('a', 'b');
  const names = { driver: name, pool: name, device: name };
  const isFound = (deviceSelector, allocation) => {
    const rule = { spec: { deviceSelector, taint } };
    fc.pre(selectsByName(rule, allocation));
    expect(scopesOf(allocation)).toContain(byScope(rule)[0]);
  };
  const selectors = fc.record(names, { requiredKeys: [] });
  fc.assert(fc.property(selectors, fc.record(names), isFound), { seed: 1 });
});

const cel = new DeviceExpressions();
const matches = (expression) =>
  cel.matches(expression, 'gpu.io', {
    attributes: {
      model: { string: 'x1' },
      cores: { int: 8 },
      shared: { bool: false },
      'other.io/firmware': { version: '1.10.0-rc.1' },
    },
    capacity: { memory: { value: '1Gi' } },
  });

it.each([
  ['device.driver == "gpu.io" && !device.allowMultipleAllocations', true],
  ['device.attributes["gpu.io"].model.startsWith("y")', false],
  ['cel.bind(a, device.attributes["gpu.io"], a.cores > 4 && !a.shared)', true],
  ['"model" in device.attributes["unknown.io"]', false],
  ['has(device.attributes["unknown.io"].model)', false],
  ['has(device.attributes["gpu.io"].model)', true],
  ['!has(device.attributes["gpu.io"].shared)', false],
  ['device.attributes["gpu.io"]["model"] == "x1"', true],
  ['(device.attributes)[("gpu.io")].model != "has(a.b)"', true],
  ['"unknown.io" in device.attributes', false],
  ['"a.io" in device.capacity || size(device.capacity[ "a.io" ]) > 0', false],
  ['["a.io", "gpu.io"].exists(d, "model" in device.attributes[d])', true],
  ['size(device.attributes[device.attributes[device.driver].model]) == 0', true],
  ['device.attributes["gpu.io"].?colour.orValue("red") == "red"', true],
  ['device.attributes["other.io"].firmware.isGreaterThan(semver("1.9.0"))', true],
  ['device.attributes["other.io"].firmware.isLessThan(semver("1.10.0"))', true],
  ['device.attributes["other.io"].firmware.minor() == 10', true],
  ['device.capacity["gpu.io"].memory == quantity("1024Mi")', true],
  ['device.capacity["gpu.io"].memory != quantity("1024Mi")', false],
  ['device.capacity["gpu.io"].memory.compareTo(quantity("1G")) == 1', true],
  ['device.capacity["gpu.io"].memory.sub(quantity("1Mi")).isLessThan(quantity("1Gi"))', true],
])('%s is %s', (expression, expected) => {
  expect(matches(expression)).toBe(expected);
});

it.each(['device.attributes["gpu.io"].colour != "red"', 'device.driver', '!isURL("a")'])(
  '%s is an error, and so selects nothing',
  (expression) => {
    expect(() => matches(expression)).toThrow();
  },
);
