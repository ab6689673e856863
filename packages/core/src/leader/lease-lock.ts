import { Leases, type Lease } from '../api/built-in.js';
import type { Draft, ObjectName } from '../api/model.js';
import { Client } from '../client/client.js';
import { namedSelector } from '../client/paths.js';
import type { Rest } from '../client/rest.js';
import { watch } from '../client/watch.js';

/** The one Lease that an election is about. */
export interface LeaseLock {
  get(signal: AbortSignal): Promise<Lease | undefined>;
  /** Updates the Lease if it is still at the version that `lease` has. Without a version, creates it. */
  put(lease: Draft<Lease>, signal: AbortSignal): Promise<Lease>;
  /** Calls `onChange` for each change after `lease`, until the server or `signal` ends the watch. */
  watch(
    lease: Lease,
    onChange: (lease: Lease | undefined) => void,
    signal: AbortSignal,
  ): Promise<void>;
}

export function leaseLock(rest: Rest, at: ObjectName, timeoutMs: number): LeaseLock {
  const client = (signal: AbortSignal): Client =>
    new Client(rest, { signal, timeoutMs, retry: false });
  return {
    get: (signal) => client(signal).get(Leases, at),
    put(lease, signal) {
      const named = { ...lease, metadata: { ...lease.metadata, ...at } };
      const isNew = lease.metadata.resourceVersion === undefined;
      return isNew
        ? client(signal).create(Leases, named)
        : client(signal).update(Leases, named as Lease);
    },
    watch({ metadata: { resourceVersion } }, onChange, signal) {
      const options = {
        namespace: at.namespace,
        fieldSelector: namedSelector(at.name),
        resourceVersion,
        signal,
      };
      return watch(rest, Leases, options, (event) => {
        if (event.type !== 'BOOKMARK')
          onChange(event.type === 'DELETED' ? undefined : event.object);
      });
    },
  };
}
