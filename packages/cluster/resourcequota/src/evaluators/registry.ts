import {
  ConfigMaps,
  ReplicationControllers,
  ResourceQuotas,
  Secrets,
  type DiscoveredResource,
  type View,
} from '@kcm/core';
import { Amounts, ONE } from '../amounts.js';
import type { Evaluator } from './evaluator.js';
import { pods } from './pods.js';
import { resourceClaims } from './resource-claims.js';
import { services } from './services.js';
import { volumeClaims } from './volume-claims.js';

const COUNT = 'count/';
/** Admission charges nothing for these. */
const IGNORED = ['events', 'events.events.k8s.io'];

const EVALUATORS: readonly Evaluator[] = [
  volumeClaims,
  resourceClaims,
  services,
  pods,
  ...[ConfigMaps, Secrets, ReplicationControllers, ResourceQuotas].map(
    // These were counted under their bare names before there was `count/`.
    (resource): Evaluator => ({
      view: resource.select(),
      counts: (name) => name === resource.id,
      chargeOf: () => new Amounts().set(resource.id, ONE),
    }),
  ),
];

export function evaluatorOf({ id }: View): Evaluator | undefined {
  return EVALUATORS.find(({ view }) => view.id === id);
}

/** The id of the resource whose objects use up a name of a quota, if any do. */
export function resourceLimitedBy(name: string): string | undefined {
  if (name.startsWith(COUNT)) return name.slice(COUNT.length);
  return EVALUATORS.find((evaluator) => evaluator.counts(name))?.view.id;
}

export function countNameOf({ id }: View): string {
  return COUNT + id;
}

export function isCountable({ id, verbs }: DiscoveredResource): boolean {
  return !IGNORED.includes(id) && verbs.includes('create') && verbs.includes('delete');
}

/** The fields that a charge depends on, at the version that the server prefers. */
export function viewOf(resource: DiscoveredResource): View {
  const { shape } = evaluatorOf(resource)?.view ?? resource.select();
  return { ...resource.select(), shape };
}
