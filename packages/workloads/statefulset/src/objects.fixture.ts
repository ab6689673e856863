import { timestamp } from '@kcm/core';

export const NOW = Date.parse('2030-01-01T00:00:00Z');

export function statefulSet(spec = {}, status = {}) {
  const labels = { app: 'web' };
  return {
    metadata: { name: 'web', uid: 'set', generation: 1 },
    spec: {
      replicas: 3,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app:1' }] } },
      ...spec,
    },
    status,
  };
}

/**
 * A pod from a word: its revision (`old` or `new`), and after a colon its state if it is not
 * available: `fresh` (just ready), `unready`, `pending`, `failed` or `leaving`.
 */
export function pod(ordinal, word) {
  const [revision, state] = word.split(':');
  const ready = {
    type: 'Ready',
    status: 'True',
    lastTransitionTime: timestamp(NOW - (state === 'fresh' ? 1000 : 60_000)),
  };
  return {
    metadata: {
      name: `web-${ordinal}`,
      uid: `uid-${ordinal}`,
      labels: { 'controller-revision-hash': revision },
      deletionTimestamp: state === 'leaving' ? timestamp(NOW) : undefined,
    },
    status: {
      phase: { pending: 'Pending', failed: 'Failed' }[state] ?? 'Running',
      conditions: ['unready', 'pending', 'failed'].includes(state) ? [] : [ready],
    },
  };
}

/** `words` has one for each ordinal from 0, or `-` where there is no pod. */
export function situation(words, spec = {}, more = {}) {
  return {
    set: statefulSet({ minReadySeconds: 10, ...spec }),
    pods: new Map(words.split(' ').flatMap((word, i) => (word === '-' ? [] : [[i, pod(i, word)]]))),
    updateRevisions: new Set(['new']),
    now: NOW,
    started: new Set(),
    honoursMaxUnavailable: false,
    ...more,
  };
}
