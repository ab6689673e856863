import {
  allow,
  defineController,
  inParallel,
  isAddressable,
  keyOf,
  Leases,
  narrowed,
  option,
  referenced,
  StorageVersions,
  subresource,
  type Api,
  type StorageVersion,
} from '@kcm/core';
import { serverIdsOf, statusWithout } from './status.js';

const NAMESPACE = 'kube-system';
const IDENTITY = 'apiserver.kubernetes.io/identity';
const APISERVER = 'kube-apiserver';
const IdentityLeases = Leases.select(`metadata.labels[${IDENTITY}]`);
/** A Lease that comes and goes while its watch is broken causes no event. */
const UNCACHED_LEASE_RECHECK_MS = 60_000;

/** Removes from StorageVersions the entries of apiservers whose identity Lease has gone. */
export const storageVersionGarbageCollector = defineController({
  name: 'storageversion-garbage-collector-controller',
  aliases: ['storage-version-gc'],
  serviceAccount: 'storage-version-garbage-collector',
  queueName: 'storage_version_garbage_collector_storageversions',
  eventSource: false,
  for: StorageVersions,
  related: {
    leases: referenced(
      narrowed(IdentityLeases, { namespace: NAMESPACE, labelSelector: `${IDENTITY}=${APISERVER}` }),
      (version: StorageVersion) =>
        serverIdsOf(version).map((name) => keyOf({ namespace: NAMESPACE, name })),
    ),
  },
  options: {
    storageVersionApi: option.gate(
      'StorageVersionAPI',
      false,
      'Removes the StorageVersion entries of apiservers that have gone.',
    ),
    apiServerIdentity: option.gate(
      'APIServerIdentity',
      true,
      'Each apiserver holds a Lease, which StorageVersionAPI needs.',
    ),
  },
  enabled: (gates) => gates.storageVersionApi && gates.apiServerIdentity,
  permissions: [
    allow(Leases, 'get'),
    allow(StorageVersions, 'delete'),
    allow(subresource(StorageVersions, 'status'), 'update'),
  ],

  async reconcile(version, { related, api, now, explain, requeueAfter }) {
    const cached = new Set(related.leases.map(({ metadata }) => metadata.name));
    const doubtful = serverIdsOf(version).filter((id) => !cached.has(id));
    const areAlive = await inParallel(doubtful, (id) => holdsLease(api, id));
    if (areAlive.includes(true)) requeueAfter(UNCACHED_LEASE_RECHECK_MS);
    const gone = doubtful.filter((_, i) => !areAlive[i]);
    if (gone.length === 0) {
      explain('Each of its apiservers has a Lease.');
      return;
    }
    explain(`These apiservers have no Lease: ${gone.join(', ')}.`);
    const status = statusWithout(version, gone, now);
    if (status) await api.updateStatus(StorageVersions, { ...version, status });
    // Another server may be adding its entry at this moment.
    else await api.delete(StorageVersions, version, { ifUnchanged: true });
  },
});

async function holdsLease(api: Api, name: string): Promise<boolean> {
  if (!isAddressable(name)) return false;
  const lease = await api.get(IdentityLeases, { namespace: NAMESPACE, name });
  return lease?.metadata.labels?.[IDENTITY] === APISERVER;
}
