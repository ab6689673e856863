import {
  counted,
  EndpointSlices,
  isFinished,
  isReady,
  isTerminating,
  matchesSelector,
  own,
  Pods,
  Services,
  type Labels,
  type ObjectOf,
} from '@kcm/core';
import { distance } from 'fastest-levenshtein';
import { anyWrites, dueWork } from '../due-work.js';
import { examiner, pointersTo, type Context } from '../examiner.js';
import type { Diagnosis } from '../finding.js';
import { UNREAD } from '../reads.js';
import { argumentsFor, labelOf, quoting } from '../wording.js';
import { ExaminedPods, type ExaminedPod } from './pods.js';

const SERVICE_NAME = 'kubernetes.io/service-name';
const BALANCER_MS = 300_000;
/** The endpoint controllers, and the apiserver's repair loops, which may warn of any new Service. */
const NOT_BALANCERS = /^(endpoint-(slice-)?(mirroring-)?|(ip|port)allocator-repair-)controller$/;

const ExaminedServices = Services.select(
  'metadata.creationTimestamp',
  'spec.type',
  'spec.selector',
  'spec.ports',
  'status.loadBalancer',
);
type Service = ObjectOf<typeof ExaminedServices>;
const Slices = EndpointSlices.select('metadata.labels', 'endpoints.conditions', 'ports');

/** Traffic follows the stored slices, so they say whether it works, and the pods say why not. */
export const services = examiner(ExaminedServices, async (service, context) => {
  const { namespace, name } = service.metadata;
  if (service.spec?.type === 'ExternalName')
    return { state: 'settled', says: ['It is only a DNS name, and needs no endpoints.'] };
  const all = await context.reads.list(Slices, namespace);
  if (all === UNREAD) return { state: 'unknown', says: ['Its endpoints cannot be read.'] };
  const serving = all
    .filter(({ metadata }) => own(metadata.labels, SERVICE_NAME) === name)
    .map(({ endpoints, ports }) => ({
      ports: ports ?? [],
      count: readyIn(endpoints),
    }))
    .filter(({ count }) => count > 0);
  if (serving.length === 0) return withoutEndpoints(service, context);

  const served = new Set(serving.flatMap(({ ports }) => ports.map((port) => port.name ?? '')));
  const lacking = service.spec?.ports?.find(
    (port) => typeof port.targetPort === 'string' && !served.has(port.name ?? ''),
  );
  if (lacking) {
    return {
      state: 'stuck',
      says: [
        `Its port ${lacking.port} has no endpoints: no pod has a port named ${String(lacking.targetPort)}.`,
      ],
      next: { advice: "Correct its targetPort, or name the container's port" },
    };
  }
  return (
    (await withoutAddress(service, context)) ?? {
      state: 'settled',
      says: ['It has ready endpoints.'],
    }
  );
});

/** The apiserver writes an empty list of endpoints as null. */
function readyIn(endpoints: ObjectOf<typeof Slices>['endpoints'] | null): number {
  return endpoints?.filter(({ conditions }) => conditions?.ready !== false).length ?? 0;
}

async function withoutEndpoints(service: Service, context: Context): Promise<Diagnosis> {
  const selector = service.spec?.selector ?? {};
  if (Object.keys(selector).length === 0) {
    const next = { advice: 'Give it a selector, or write an EndpointSlice for it' };
    return { state: 'stuck', says: ['It has no endpoints, and no selector to find any by.'], next };
  }
  const all = await context.reads.list(ExaminedPods, service.metadata.namespace);
  if (all === UNREAD) return { state: 'waiting', says: ['It has no ready endpoints.'] };
  const live = all.filter((pod) => !isFinished(pod) && !isTerminating(pod));
  const selected = live.filter((pod) =>
    matchesSelector({ matchLabels: selector }, pod.metadata.labels),
  );
  if (selected.length === 0) return withoutPods(service, selector, live);
  if (!selected.some(isReady)) {
    const says = [
      `It has no ready endpoints: it selects ${counted(selected.length, 'pod')}, and none is ready.`,
    ];
    return { state: 'waiting', says, causes: await context.follow(pointersTo(Pods, selected)) };
  }
  const opinion = await context.ask('endpointslice');
  const due = dueWork(service, anyWrites(opinion), context);
  const says = ['It has ready pods, but no ready endpoints.', ...(due?.says ?? opinion.notes)];
  return { state: 'waiting', ...due, says };
}

function withoutPods(service: Service, selector: Labels, pods: readonly ExaminedPod[]): Diagnosis {
  const lead = `It has no endpoints: no running pod has the labels ${written(selector)}.`;
  const [pod, ...others] = nearestPods(selector, pods);
  if (!pod) return { state: 'stuck', says: [lead] };
  const differences = Object.entries(selector).flatMap(([key, wanted]) => {
    const value = own(pod.metadata.labels, key);
    if (value === wanted) return [];
    return value === undefined ? `no label ${key}` : `${key}=${value}`;
  });
  const label = labelOf(Pods, pod.metadata);
  const nearest = others.length > 0 ? `are ${label} and ${others.length} more` : `is ${label}`;
  return {
    state: 'stuck',
    says: [lead, `The nearest ${nearest}, with ${differences.join(' and ')}.`],
    next: {
      advice: "Correct its selector, or the pods' labels",
      kubectl: ['edit', ...argumentsFor(Services, service.metadata)],
    },
  };
}

/** The pods whose labels take the fewest keystrokes to make match. A pod with none of the keys is not near. */
export function nearestPods<T extends { readonly metadata: { readonly labels?: Labels } }>(
  selector: Labels,
  pods: readonly T[],
): T[] {
  const scored = pods.flatMap((pod) => {
    const pairs = Object.entries(selector).map(([key, wanted]) => ({
      wanted,
      value: own(pod.metadata.labels, key),
    }));
    if (pairs.every(({ value }) => value === undefined)) return [];
    // From 0 for an equal value to 1 for one that has nothing in common, as a missing one has not.
    const costs = pairs.map(({ wanted, value }) =>
      value === undefined ? 1 : distance(value, wanted) / Math.max(value.length, wanted.length, 1),
    );
    const cost = costs.reduce((sum, one) => sum + one, 0);
    return cost < pairs.length ? { pod, cost, values: JSON.stringify(pairs) } : [];
  });
  const [best] = scored.toSorted((a, b) => a.cost - b.cost);
  return scored.filter(({ values }) => values === best?.values).map(({ pod }) => pod);
}

async function withoutAddress(service: Service, context: Context): Promise<Diagnosis | undefined> {
  const { spec, status, metadata } = service;
  if (spec?.type !== 'LoadBalancer' || status?.loadBalancer?.ingress?.length) return undefined;
  const failure = (await context.reads.events(service)).find(
    ({ isWarning, reporter }) => isWarning && !NOT_BALANCERS.test(reporter),
  );
  const isLate = context.sinceMs(metadata.creationTimestamp) > BALANCER_MS;
  return {
    state: failure || isLate ? 'stuck' : 'waiting',
    says: [
      quoting('It has endpoints, but no load balancer has given it an address', failure?.message),
    ],
  };
}

function written(labels: Labels): string {
  return Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(',');
}
