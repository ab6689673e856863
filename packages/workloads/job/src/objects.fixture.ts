import { timestamp } from '@kcm/core';
import { INDEX, TRACKING } from './pods/views.js';

export const NOW = Date.parse('2030-01-01T00:00:00Z');
export const template = {
  spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app:1' }] },
};

export function job(spec = {}, status = {}) {
  const defaults = { completions: 1, parallelism: 1, backoffLimit: 6, template };
  return {
    metadata: { namespace: 'a', name: 'work', uid: 'job' },
    spec: { ...defaults, ...spec },
    status,
  };
}

export const indexedJob = (count, spec, status) =>
  job({ completionMode: 'Indexed', completions: count, parallelism: count, ...spec }, status);

export function pod(
  name,
  phase,
  { index, annotations, exitCode = 1, agoMs = 0, metadata, spec } = {},
) {
  const terminated = { exitCode, finishedAt: timestamp(NOW - agoMs) };
  return {
    metadata: {
      namespace: 'a',
      name,
      uid: name,
      creationTimestamp: timestamp(NOW - agoMs),
      finalizers: [TRACKING],
      annotations: { ...(index !== undefined && { [INDEX]: `${index}` }), ...annotations },
      ...metadata,
    },
    spec,
    status: { phase },
    failure:
      phase === 'Failed'
        ? { containerStatuses: [{ name: 'app', state: { terminated } }] }
        : undefined,
  };
}
