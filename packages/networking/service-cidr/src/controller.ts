import {
  addFinalizer,
  allow,
  defineController,
  hasFinalizer,
  indexed,
  IPAddresses,
  isTerminating,
  hasReason,
  removeFinalizer,
  ServiceCIDRs,
  setCondition,
  subresource,
  warnIfRefused,
  type Index,
  type KubeObject,
  type Pass,
  type ServiceCIDR,
  type Term,
} from '@kcm/core';
import { Addresses, dependentOf } from './dependents.js';

const FINALIZER = 'networking.k8s.io/service-cidr-finalizer';
/** Every apiserver must have seen the deletion, and so have stopped allocating from the range. */
const DELETION_GRACE_MS = 10_000;
/** An address that only a live read saw may go again without waking anything. */
const RECHECK_MS = 5000;
const READY = { status: 'True', reason: '', message: 'Kubernetes Service CIDR is ready' };
const IN_USE = {
  status: 'False',
  reason: 'Terminating',
  message:
    'There are still IPAddresses referencing the ServiceCIDR, please remove them or create a new ServiceCIDR',
};

const ifDeleted: Index<KubeObject> = (cidr) => (isTerminating(cidr) ? ['deleted'] : []);

/** Marks ServiceCIDRs ready, and holds a deleted one until no Service address depends on it. */
export const serviceCidrController = defineController({
  name: 'service-cidr-controller',
  serviceAccount: 'service-cidrs-controller',
  fieldManager: 'service-cidr-controller',
  queueName: 'ipaddresses',
  for: indexed(ServiceCIDRs, ifDeleted),
  watches: { addresses: Addresses },
  permissions: [
    allow(ServiceCIDRs, 'list', 'patch'),
    allow(subresource(ServiceCIDRs, 'status'), 'patch'),
    allow(IPAddresses, 'list'),
  ],
  triggers({ caches: { primary } }) {
    const deleted = (): string[] =>
      primary.by(ifDeleted, 'deleted').map(({ metadata }) => metadata.name);
    return {
      primary: { keys: ({ metadata }) => [metadata.name, ...deleted()] },
      // Each reconcile of a deleted range goes through the addresses.
      addresses: { keys: deleted, debounceMs: 1000 },
    };
  },

  async reconcile(cidr, context) {
    const { api, caches, events, explain, hasWaited, requeueAfter } = context;
    if (!isTerminating(cidr)) {
      const adding = addFinalizer(api, ServiceCIDRs, cidr, FINALIZER);
      await report(await warnIfRefused(events, ServiceCIDRs, cidr, adding), READY, context);
      return;
    }
    if (!hasFinalizer(cidr, FINALIZER)) return;
    const isGraceOver = hasWaited('deletion', DELETION_GRACE_MS);
    let dependent = dependentOf(cidr, caches.primary.list(), caches.addresses.list());
    if (dependent === undefined && isGraceOver) {
      const [cidrs, addresses] = await Promise.all([api.list(ServiceCIDRs), api.list(Addresses)]);
      dependent = dependentOf(cidr, cidrs.items, addresses.items);
      if (dependent !== undefined) requeueAfter(RECHECK_MS);
    }
    if (dependent !== undefined) {
      explain(`The IPAddress ${dependent} is in no other ServiceCIDR, so this one stays.`);
      await report(cidr, IN_USE, context);
    } else if (isGraceOver) {
      const removing = removeFinalizer(api, ServiceCIDRs, cidr, FINALIZER);
      await warnIfRefused(events, ServiceCIDRs, cidr, removing);
    } else {
      explain('It goes 10 s after its deletion, when no apiserver can still allocate from it.');
    }
  },
});

async function report(
  cidr: ServiceCIDR,
  ready: typeof READY,
  context: Pass & Pick<Term, 'events'>,
): Promise<void> {
  const { api, events, now } = context;
  const before = cidr.status?.conditions;
  const conditions = setCondition(before, { type: 'Ready', ...ready }, now);
  if (conditions === before) return;
  const { name, uid, resourceVersion } = cidr.metadata;
  const status = { conditions: conditions.filter(({ type }) => type === 'Ready') };
  try {
    await api.apply(
      ServiceCIDRs,
      { metadata: { name, uid, resourceVersion }, status },
      { subresource: 'status' },
    );
  } catch (error) {
    const message = `The ServiceCIDR status can not be set to Ready=${ready.status}`;
    if (!hasReason(error, 'Conflict'))
      events.warning(ServiceCIDRs, cidr, 'KubernetesServiceCIDRError', message);
    throw error;
  }
}
