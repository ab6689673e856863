import { beforeAll, expect, it } from '@jest/globals';
import { fuzz, workerFor } from './harness.js';
import { PARSERS, PARSERS_MODULE } from './names.js';

const job = { seed: 1, firstCase: 0, cases: 1000, seconds: Infinity };
let parsers, faulty;

beforeAll(async () => {
  parsers = await workerFor(PARSERS_MODULE);
  faulty = await workerFor(new URL('faulty.fixture.ts', import.meta.url));
});

it.each(PARSERS)('gives the right value or a clear error for damaged %s', async (parser) => {
  expect(await fuzz(parsers, { ...job, parser })).toEqual({ passed: job.cases });
});

it.each([
  ['backtracking', { cpuMs: 1000 }, /^It hung/],
  ['unanswered', {}, /^It ended without an answer/],
  ['heap', { heapMiB: 32 }, /^It crashed: .*out of memory/],
  ['buffers', { residentMiB: 128 }, /^It took over 128 MiB/],
  ['accident', {}, /^RangeError: .*BigInt/],
])('catches a faulty parser, and names the case: %s', async (parser, limits, problem) => {
  expect(await fuzz(faulty, { ...job, parser }, limits)).toMatchObject({
    failedCase: 2,
    problem: expect.stringMatching(problem),
  });
});
