import { expect, it } from '@jest/globals';
import { roomFor } from './replacement.js';

const occupancy = ([replicas, live, generation = 1], limit) => ({
  live,
  set: {
    metadata: {
      name: 'other',
      generation,
      annotations: { 'deployment.kubernetes.io/max-replicas': limit },
    },
    spec: { replicas },
    status: { observedGeneration: 1 },
  },
});

// Each ReplicaSet is its size and its live pods.
it.each([
  ['fills what is free', [3, 1], [], undefined, 2],
  ['waits for its own pods, whatever the surge', [3, 3], [], '4', 0],
  ['has no negative room', [1, 5], [], '2', 0],
  ['waits for the pods that a sibling has too many', [3, 1], [[2, 3]], '5', 1],
  ['uses the surge for them', [4, 3], [[0, 1]], '5', 1],
  [
    'leaves a sibling the pods that it has yet to make',
    [3, 0],
    [
      [2, 0],
      [0, 2],
    ],
    '5',
    1,
  ],
  ['keeps to the sum of the sizes under another kind of owner', [4, 2], [[0, 1]], undefined, 1],
  ['does so too if the limit is no number', [4, 2], [[0, 1]], 'x', 1],
  ['is not stopped by a limit below that sum', [4, 0], [[4, 4]], '5', 4],
  ['waits while a sibling may still act on an earlier size', [3, 0], [[0, 0, 2]], '5', 0],
])('%s', (_what, own, siblings, limit, count) => {
  const others = siblings.map((sibling) => occupancy(sibling));
  expect(roomFor(occupancy(own, limit), others).count).toBe(count);
});
