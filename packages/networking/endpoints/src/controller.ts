import {
  allow,
  byLabel,
  defineCustomController,
  Endpoints,
  hasReason,
  indexed,
  keyOf,
  messageOf,
  on,
  option,
  own,
  parseKey,
  Services,
  subresource,
  withLabels,
  type EndpointsObject,
  type Labels,
  type Pass,
  type Term,
} from '@kcm/core';
import {
  PodViews,
  REPAIR_DELAY_MS,
  selectorOf,
  selectors,
  ServiceViews,
  type ServiceView,
} from '@kcm/service-endpoints';
import { CAPACITY, countOf } from './capacity.js';
import { endpointsFor, isManaged, OVER_CAPACITY } from './endpoints.js';
import { firstRefused } from './subsets.js';
import { wakeOnPods } from './triggers.js';

const watches = {
  services: indexed(ServiceViews, selectors.index),
  pods: indexed(PodViews, byLabel),
  endpoints: Endpoints,
};
const options = {
  workers: option.integer(
    'concurrent-endpoint-syncs',
    5,
    'How many Services have their Endpoints updated at once.',
    { min: 1 },
  ),
  batchPeriodMs: option.duration(
    'endpoint-updates-batch-period',
    '0s',
    "How long a pod's change waits for others, so that one write carries them all.",
  ),
};
type Context = Pass & Term<typeof watches, typeof options>;

/** Lists the pods of each Service in an Endpoints object, for clients that do not read EndpointSlices. */
export const endpointsController = defineCustomController({
  name: 'endpoints-controller',
  aliases: ['endpoint'],
  serviceAccount: 'endpoint-controller',
  eventSource: 'endpoint-controller',
  watches,
  options,
  permissions: [
    allow(Endpoints, 'create', 'update', 'delete'),
    // Some distributions ask for it before Endpoints may hold pods' addresses.
    allow(subresource(Endpoints, 'restricted'), 'create'),
  ],
  start(term) {
    const { services, endpoints } = term.caches;
    const { workers, batchPeriodMs } = term.options;
    const queue = term.queue({
      name: 'endpoint',
      for: Services,
      workers,
      triggers: [
        on(services),
        on(endpoints, {
          when: (...versions) => versions.some((one) => one && isManaged(one)),
          debounceMs: Math.max(REPAIR_DELAY_MS, batchPeriodMs),
        }),
      ],
      async reconcile(key, pass) {
        const at = parseKey(key);
        const [service, stored] = [services.get(at), endpoints.get(at)];
        const selector = service && selectorOf(service);
        if (selector) await update(service, selector, stored, { ...term, ...pass });
        else if (service)
          pass.explain('It selects no pods, so its Endpoints are left as they are.');
        else if (stored && isManaged(stored)) await removeLeftover(stored, pass);
      },
    });
    wakeOnPods(term.caches, term.clock, (key, holdMs) => {
      queue.addAfter(key, Math.max(holdMs, batchPeriodMs));
    });
  },
});

async function update(
  service: ServiceView,
  selector: Labels,
  stored: EndpointsObject | undefined,
  { api, caches, events, explain }: Context,
): Promise<void> {
  const pods = withLabels(caches.pods, service.metadata.namespace, selector);
  const wanted = endpointsFor(service, pods, stored);
  const { subsets = [], metadata } = wanted;
  explain(
    `Its Endpoints list ${countOf(subsets, 'addresses')} ready addresses and ${countOf(subsets, 'notReadyAddresses')} that are not ready.`,
  );
  if (own(metadata.annotations, OVER_CAPACITY)) explain(`They are cut to ${CAPACITY}.`);
  const refused = firstRefused(service, pods)?.metadata.name;
  if (refused)
    explain(`Pod ${refused} is left out: its address is loopback, link-local or unspecified.`);
  if (wanted === stored) return;
  const answer = Endpoints.select();
  try {
    if (stored) await api.update(Endpoints, wanted as EndpointsObject, { answer });
    else await api.create(Endpoints, wanted, { answer });
  } catch (error) {
    if (hasReason(error, 'NamespaceTerminating')) {
      explain('Its namespace is being deleted, so they cannot be made.');
      return;
    }
    if (!['Conflict', 'AlreadyExists', 'NotFound'].some((reason) => hasReason(error, reason))) {
      const cause = `${keyOf(service.metadata)}: ${messageOf(error)}`;
      if (stored)
        events.warning(
          Endpoints,
          stored,
          'FailedToUpdateEndpoint',
          `Failed to update endpoint ${cause}`,
        );
      else
        events.warning(
          Services,
          service,
          'FailedToCreateEndpoint',
          `Failed to create endpoint for service ${cause}`,
        );
    }
    throw error;
  }
}

/** The apiserver deletes Endpoints with their Service, so these are from a write that came just after. */
async function removeLeftover(stored: EndpointsObject, { api, explain }: Pass): Promise<void> {
  if (await api.lookUp(ServiceViews, stored.metadata)) return;
  explain('The Service is gone, so the Endpoints that were written for it are deleted.');
  await api.delete(Endpoints, stored, { ifUnchanged: true });
}
