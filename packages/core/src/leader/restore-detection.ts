import type { Lease } from '../api/built-in.js';
import { compareVersions } from '../api/resource-version.js';
import type { LeaseLock } from './lease-lock.js';

/**
 * Calls `onRestore` when the Lease comes back at an older version than was seen before. It is
 * written every few seconds, so this shows nearly any restore of etcd, whatever hid the outage.
 */
export function detectingRestores(lock: LeaseLock, onRestore: () => void): LeaseLock {
  let last = '';
  const noted = <L extends Lease | undefined>(lease: L): L => {
    if (!lease) return lease;
    const { resourceVersion } = lease.metadata;
    const hasGoneBack = (compareVersions(resourceVersion, last) ?? 0) < 0;
    last = resourceVersion;
    if (hasGoneBack) onRestore();
    return lease;
  };
  return {
    ...lock,
    get: (signal) => lock.get(signal).then(noted),
    put: (lease, signal) => lock.put(lease, signal).then(noted),
  };
}
