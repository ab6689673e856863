import { option } from '@kcm/core';

export const NOT_READY = 'node.kubernetes.io/not-ready';
export const UNREACHABLE = 'node.kubernetes.io/unreachable';

/** Whether a taint stands for a `Ready` condition that is false or unknown. */
export function isHealthTaint({ key }: { readonly key: string }): boolean {
  return key === NOT_READY || key === UNREACHABLE;
}

export const monitorGracePeriod = option.duration(
  'node-monitor-grace-period',
  '50s',
  'How long a running node may send no heartbeat before it is marked Unknown. A new leader gives a node as long to return.',
  { min: 1 },
);
