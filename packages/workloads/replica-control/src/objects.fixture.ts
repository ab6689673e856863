import { timestamp } from '@kcm/core';

export const NOW = Date.parse('2030-01-01T00:00:00Z');
export const ago = (seconds) => timestamp(NOW - seconds * 1000);

/** A running pod, which is ready if `readyFor` gives its seconds. */
export function pod(uid, { phase = 'Running', age = 5, readyFor, metadata, spec, status } = {}) {
  const ready = { type: 'Ready', status: 'True', lastTransitionTime: ago(readyFor ?? 0) };
  return {
    metadata: {
      uid,
      name: uid,
      labels: { app: 'web' },
      creationTimestamp: ago(age),
      ownerReferences: [{ uid: 'set', controller: true }],
      ...metadata,
    },
    spec: { nodeName: `node-of-${uid}`, ...spec },
    status: { phase, conditions: readyFor === undefined ? [] : [ready], ...status },
  };
}

export function replicaSet(spec = {}, status = { replicas: 0 }) {
  const labels = { app: 'web' };
  return {
    metadata: { name: 'web', uid: 'set', generation: 2 },
    spec: {
      replicas: 3,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'app' }] } },
      ...spec,
    },
    status,
  };
}
