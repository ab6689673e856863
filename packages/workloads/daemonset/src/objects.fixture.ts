import { timestamp } from '@kcm/core';
import { presentPods } from './node-plan.js';

export const NOW = Date.parse('2030-01-01T00:00:00Z');

export function daemonSet(spec = {}) {
  const labels = { app: 'web' };
  return {
    metadata: { name: 'web', uid: 'set' },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app:1' }] } },
      ...spec,
    },
  };
}

/**
 * A pod named by a word: `old` or `new`, and after colons its states if it is not available:
 * `fresh` (just ready), `unready`, `unbound`, `failed`, `succeeded` or `leaving`.
 */
function pod(word, position) {
  const is = (...states) => states.some((state) => word.includes(state));
  const ready = {
    type: 'Ready',
    status: 'True',
    lastTransitionTime: timestamp(NOW - (is('fresh') ? 1000 : 60_000)),
  };
  return {
    metadata: {
      name: word,
      creationTimestamp: timestamp(position * 1000),
      deletionTimestamp: is('leaving') ? timestamp(NOW) : undefined,
    },
    spec: { nodeName: is('unbound') ? undefined : 'node' },
    status: {
      phase: is('failed') ? 'Failed' : is('succeeded') ? 'Succeeded' : 'Running',
      conditions: is('unready', 'unbound', 'failed', 'succeeded') ? [] : [ready],
    },
  };
}

/** A node with the pods of `words`, oldest first. */
export function nodeState(words, more = {}) {
  return {
    eligibility: 'eligible',
    pods: presentPods(words.map(pod)),
    isUpdated: ({ metadata }) => metadata.name.startsWith('new'),
    strategy: 'maxUnavailable',
    minReadySeconds: 10,
    backOffUntil: -Infinity,
    now: NOW,
    ...more,
  };
}
