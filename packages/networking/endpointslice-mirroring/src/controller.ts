import {
  allow,
  defineCustomController,
  Endpoints,
  EndpointSlices,
  hasReason,
  indexed,
  isTerminating,
  keyOf,
  messageOf,
  on,
  option,
  parseKey,
  slowStart,
  subresource,
  type EndpointsObject,
  type Pass,
  type Term,
} from '@kcm/core';
import { REPAIR_DELAY_MS, ServiceViews } from '@kcm/service-endpoints';
import { mirrorMetrics, type MirrorMetrics } from './metrics.js';
import { mirrorOf, type Mirror } from './mirror.js';
import { holdsSame, mirrors, planMirror, portsKey, reasonToSkip, type Plan } from './plan.js';

const watches = {
  endpoints: Endpoints,
  services: ServiceViews,
  slices: indexed(EndpointSlices, mirrors.byService),
};
const options = {
  workers: option.integer(
    'mirroring-concurrent-service-endpoint-syncs',
    5,
    'How many Endpoints are mirrored at once.',
    { min: 1, max: 50 },
  ),
  maxEndpointsPerSubset: option.integer(
    'mirroring-max-endpoints-per-subset',
    1000,
    'The most addresses of one subset that are mirrored.',
    { min: 1, max: 1000 },
  ),
  batchPeriodMs: option.duration(
    'mirroring-endpointslice-updates-batch-period',
    '0s',
    "How long another program's change to a mirror waits to be undone, if that is over a second.",
  ),
};
type Context = Pass & Term<typeof watches, typeof options> & { readonly counts: MirrorMetrics };

/** Copies the hand-written Endpoints of a Service without a selector to EndpointSlices, which kube-proxy reads. */
export const endpointSliceMirroringController = defineCustomController({
  name: 'endpointslice-mirroring-controller',
  aliases: ['endpointslicemirroring'],
  serviceAccount: 'endpointslicemirroring-controller',
  eventSource: 'endpoint-slice-mirroring-controller',
  watches,
  options,
  permissions: [
    allow(EndpointSlices, 'create', 'update', 'delete'),
    // Admission asks for it when an owner reference has blockOwnerDeletion.
    allow(subresource(Endpoints, 'finalizers'), 'update'),
  ],
  start(term) {
    const { caches, clock } = term;
    const counts = mirrorMetrics(term);
    const debounceMs = Math.max(REPAIR_DELAY_MS, term.options.batchPeriodMs);
    term.queue({
      name: 'endpoint_slice_mirroring',
      for: Endpoints,
      workers: term.options.workers,
      triggers: [
        on(caches.endpoints),
        on(caches.services, { atStart: false }),
        on(caches.slices, { keys: mirrors.byService, debounceMs }),
      ],
      async reconcile(key, pass) {
        const startedAt = clock.monotonic();
        await reconcile(key, { ...term, ...pass, counts });
        counts.took(clock.monotonic() - startedAt);
      },
    });
  },
});

async function reconcile(key: string, context: Context): Promise<void> {
  const { api, caches, counts, events, explain } = context;
  const at = parseKey(key);
  const source = caches.endpoints.get(at);
  const slices = caches.slices.by(mirrors.byService, key);
  const skipped = source ? reasonToSkip(source, caches.services.get(at)) : 'they do not exist';
  if (!source || skipped) {
    explain(`The Endpoints are not mirrored, because ${skipped ?? ''}.`);
    counts.planned(key, undefined, slices);
    const remove = slices.filter((slice) => !isTerminating(slice));
    if (remove.length === 0) return;
    // A new leader's caches agree, but one watch can fall behind the others.
    const [live, service] = await Promise.all([
      api.lookUp(Endpoints, at),
      api.lookUp(ServiceViews, at),
    ]);
    if (!live || reasonToSkip(live, service))
      await carryOut({ create: [], update: [], remove }, context);
    return;
  }
  const mirror = mirrorOf(source, context.options.maxEndpointsPerSubset);
  const plan = planMirror(source, mirror.contents, slices);
  explain(`They are mirrored in ${mirror.contents.length} slices.`);
  counts.planned(key, mirror, slices);
  warnOfSkipped(source, mirror, context);
  try {
    await carryOut(plan, context);
  } catch (error) {
    if (hasReason(error, 'NamespaceTerminating')) return;
    if (!hasReason(error, 'Conflict') && !hasReason(error, 'NotFound')) {
      const message = `Error updating Endpoint Slices for Endpoints ${keyOf(at)}: ${messageOf(error)}`;
      events.warning(Endpoints, source, 'FailedToUpdateEndpointSlices', message);
    }
    throw error;
  }
}

function warnOfSkipped(
  source: EndpointsObject,
  { invalid, excess }: Mirror,
  context: Context,
): void {
  const warn = (reason: string, message: string): void => {
    context.explain(`${message}.`);
    context.events.warning(Endpoints, source, reason, message);
  };
  if (invalid > 0) {
    warn(
      'InvalidIPAddress',
      `Skipped ${invalid} invalid IP addresses when mirroring to EndpointSlices`,
    );
  }
  if (excess > 0) {
    warn(
      'TooManyAddressesToMirror',
      `A max of ${context.options.maxEndpointsPerSubset} addresses can be mirrored to EndpointSlices per Endpoints subset. ${excess} addresses were skipped`,
    );
  }
}

async function carryOut({ create, update, remove }: Plan, { api, counts }: Context): Promise<void> {
  const answer = EndpointSlices.select();
  const asPlanned: boolean[] = [];
  await inGrowingBatches(create, async (slice) => {
    const created = await api.create(EndpointSlices, slice, { slot: portsKey(slice) });
    asPlanned.push(holdsSame(created, slice));
    counts.wrote('create');
  });
  // After a timeout, a create may return the slice that an earlier plan asked for. The other
  // writes could then take away addresses that it lacks, so they wait for the next plan.
  if (!asPlanned.every(Boolean)) return;
  await inGrowingBatches(update, async (slice) => {
    await api.update(EndpointSlices, slice, { answer });
    counts.wrote('update');
  });
  await inGrowingBatches(remove, async (slice) => {
    await api.delete(EndpointSlices, slice, { ifUnchanged: true });
    counts.wrote('delete');
  });
}

/** A refusal then costs a few requests, and not one for each slice. */
function inGrowingBatches<T>(
  items: readonly T[],
  write: (item: T) => Promise<void>,
): Promise<void> {
  let next = 0;
  return slowStart(items.length, () => write(items[next++] as T));
}
