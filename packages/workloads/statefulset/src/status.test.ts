import { expect, it } from '@jest/globals';
import { situation } from './objects.fixture.js';
import { statusOf } from './status.js';

it.each([
  // pods, then replicas, ready, available, current, updated and the current revision
  ['old old:leaving new:fresh', [3, 3, 2, 1, 1, 'old']],
  ['new new new:fresh', [3, 3, 2, undefined, 3, 'old']],
  ['new new new old:unready', [4, 3, 3, 1, 3, 'old']],
  ['new new -', [2, 2, 2, undefined, 2, 'old']],
  ['new new new', [3, 3, 3, 3, 3, 'new']],
])('counts %s', (words, expected) => {
  const status = statusOf(situation(words), { currentRevision: 'old', updateRevision: 'new' });
  const counts = [
    'replicas',
    'readyReplicas',
    'availableReplicas',
    'currentReplicas',
    'updatedReplicas',
    'currentRevision',
  ];
  expect(counts.map((name) => status[name])).toEqual(expected);
});
