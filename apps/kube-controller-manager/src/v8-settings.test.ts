import { readFileSync } from 'node:fs';
import { afterEach, expect, it, jest } from '@jest/globals';
import { applyV8Settings, V8_FLAGS } from './v8-settings.js';

it("leaves nothing to set after the image's launch", () => {
  const [firstLine] = readFileSync(new URL('../deploy/launcher', import.meta.url), 'utf8').split(
    '\n',
  );
  expect(firstLine.split(' ')).toEqual(expect.arrayContaining(V8_FLAGS));
  // Linux before 5.1 reads no more of it.
  expect(firstLine.length).toBeLessThan(128);
});

afterEach(() => jest.useRealTimers());

it.each([
  ['22.24.0', V8_FLAGS, []],
  ['20.20.2', V8_FLAGS, ['--no-allocation-site-pretenuring']],
  ['20.20.2', [...V8_FLAGS, '--allocation-site-pretenuring'], []],
  ['24.1.0', [], V8_FLAGS],
])('sets on Node %s what it was not launched with', (version, launchedWith, expected) => {
  jest.useFakeTimers();
  const set = [];
  applyV8Settings(launchedWith, { setFlagsFromString: (flag) => set.push(flag) }, version);
  expect(set).toEqual(expected);
});

it.each([
  ['no flags', [], ['--heap-growing-percent=40']],
  ["the image's flags", V8_FLAGS, ['--heap-growing-percent=40']],
  ["a growth of the operator's", ['--heap-growing-percent=200'], []],
])('decides how a large heap grows, launched with %s', (_name, launchedWith, expected) => {
  jest.useFakeTimers();
  const heap = { used_heap_size: 100 * 2 ** 20 };
  const set = [];
  applyV8Settings(launchedWith, {
    getHeapStatistics: () => heap,
    setFlagsFromString: (flag) => set.push(flag),
  });
  set.length = 0;
  jest.advanceTimersByTime(60_000);
  expect(set).toEqual([]);
  heap.used_heap_size *= 2;
  jest.advanceTimersByTime(60_000);
  expect(set).toEqual(expected);
});
