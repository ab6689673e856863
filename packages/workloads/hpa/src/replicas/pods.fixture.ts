import { timestamp } from '@kcm/core';

export const NOW = Date.parse('2025-01-01T12:00:00Z');
export const secondsAgo = (seconds: number) => timestamp(NOW - seconds * 1000);

export const container = (name: string, cpu?: string, more = {}) => ({
  name,
  resources: { requests: cpu === undefined ? {} : { cpu } },
  ...more,
});

/** By default it asks for 100m of CPU and has long been ready. */
export function pod(
  name: string,
  {
    phase = 'Running',
    ready = 'True',
    started = 3600,
    changed = 3590,
    spec = {},
    metadata = {},
  } = {},
) {
  const conditions = ready
    ? [{ type: 'Ready', status: ready, lastTransitionTime: secondsAgo(changed) }]
    : [];
  return {
    metadata: { namespace: 'ns', name, uid: name, resourceVersion: '1', ...metadata },
    spec: { containers: [container('app', '100m')], ...spec },
    status: { phase, startTime: secondsAgo(started), conditions },
  };
}
