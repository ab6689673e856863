import { expect, it } from '@jest/globals';
import { expiredJobs, historyOf } from './history.js';
import { jobNameFor } from './runs.js';

const TIME = Date.UTC(2030, 0);
const cronJob = { metadata: { name: 'work' }, spec: { successfulJobsHistoryLimit: 0 } };
const job = {
  metadata: { name: jobNameFor(cronJob, TIME), uid: 'job' },
  status: { conditions: [{ type: 'Complete', status: 'True' }] },
};

it.each([
  ['keeps a Job whose time has yet to come by this clock', TIME - 1000, []],
  ['lets it expire once that time can be recorded', TIME, [job]],
])('%s', (_name, now, expired) => {
  expect(expiredJobs(cronJob, [job], historyOf(cronJob, [job], now))).toEqual(expired);
});
