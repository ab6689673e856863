import {
  allow,
  byController,
  defineController,
  indexed,
  Pods,
  StatusPacer,
  subresource,
  type Controller,
  type ControllerIdentity,
  type Option,
  type Options,
  type Resource,
} from '@kcm/core';
import { followEarlyFailures } from '@kcm/pod-control';
import { related, watches, type Memory, type State } from './context.js';
import type { Owner } from './owner.js';
import { reconcile } from './reconcile.js';
import { followSiblings } from './termination.js';

/** A controller that keeps the number of pods that each object of `resource` asks for. */
export function defineReplicaController<O extends Options & { podDeletionCost: Option<boolean> }>(
  resource: Resource<Owner>,
  identity: ControllerIdentity<O> & { readonly queueName: string },
): Controller<O> {
  return defineController({
    ...identity,
    for: indexed(resource, byController),
    related,
    watches,
    permissions: [
      allow(resource, 'get'),
      allow(subresource(resource, 'status'), 'update'),
      allow(subresource(resource, 'finalizers'), 'update'),
      allow(Pods, 'create', 'delete', 'patch', 'list'),
    ],
    // Nothing announces that a quota or an admission policy has stopped refusing pods.
    maxBackoffMs: 15_000,
    memory: (): Memory => ({ pacer: new StatusPacer() }),
    async setup({ caches, clock }, queue): Promise<State> {
      const failures = followEarlyFailures(caches.primary, caches.pods, clock);
      await followSiblings(caches, queue);
      return { failures };
    },
    reconcile,
  });
}
