import { expect, it } from '@jest/globals';
import { inWords } from './wording.js';

const idle = { controller: 'c', state: 'idle', notes: [], writes: [], writeCount: 0, failures: 0 };
const words = (explanations, problems = []) =>
  inWords({ subject: 'Pod a/b', explanations, problems }, 100_000);

it('says what was decided, what was written, what failed and when it is next due', () => {
  const decided = {
    decidedAt: 10_000,
    notes: ['Two pods\nare missing.'],
    writes: ['create pods b-'],
    writeCount: 3,
  };
  expect(words([{ ...idle, ...decided, error: 'quota', failures: 4, dueInMs: 5200 }])).toBe(`Pod a/b
  c decided 1m30s ago:
    Two pods\\u000aare missing.
    Wrote: create pods b-, and 2 more.
    Failed 4 times in a row: quota
    Next: in 5s, or when something changes.
`);
});

it.each([
  [[], 'No controller here has anything to say'],
  [[idle], 'c has no decision on record:\n    Next: when something changes.'],
  [[{ ...idle, decidedAt: 0 }], 'There was nothing to do.'],
  [[{ ...idle, state: 'parked' }], 'waiting to see those writes'],
  [[{ ...idle, state: 'queued' }], 'waiting for a worker'],
])('words %j', (explanations, expected) => {
  expect(words(explanations)).toContain(expected);
});

it("adds the manager's own problems, which may be the cause", () => {
  expect(words([], [{ source: 'pods', message: 'cannot list' }])).toContain(
    'problem with pods: cannot list',
  );
});
