import { claimKeysOf, type ClaimingPod } from '@kcm/claim-consumers';
import {
  allow,
  byController,
  controllerOf,
  defineCustomController,
  keyOf,
  on,
  parseKey,
  Pods,
  ResourceClaims,
  subresource,
  type KubeObject,
} from '@kcm/core';
import {
  byAwaitedTemplate,
  byReservation,
  options,
  watches,
  type ClaimTerm,
} from './declarations.js';
import { templateEntries } from './generated-claims.js';
import { startMetrics } from './metrics.js';
import { reconcileClaim } from './reconcile-claim.js';
import { reconcilePod } from './reconcile-pod.js';

const WORKERS = 50;

/** Makes pods' ResourceClaims from templates, and frees their devices when the pods have ended. */
export const resourceClaimController = defineCustomController({
  name: 'resourceclaim-controller',
  aliases: ['resource-claim-controller'],
  serviceAccount: 'resource-claim-controller',
  eventSource: 'resource_claim',
  fieldManager: 'ResourceClaimController',
  watches,
  options,
  enabled: ({ dynamicResourceAllocation }) => dynamicResourceAllocation,
  permissions: [
    allow(Pods, 'get'),
    allow(subresource(Pods, 'status'), 'patch'),
    allow(subresource(Pods, 'finalizers'), 'update'),
    allow(ResourceClaims, 'get', 'create', 'patch', 'delete'),
    allow(subresource(ResourceClaims, 'status'), 'update'),
  ],
  start(term) {
    startPodQueue(term);
    startClaimQueue(term);
  },
});

const keysOf = (objects: readonly KubeObject[]): string[] =>
  objects.map(({ metadata }) => keyOf(metadata));

function startPodQueue(term: ClaimTerm): void {
  const { pods, claims, templates } = term.caches;
  const countCreate = startMetrics(term);
  term.queue({
    name: 'resource_claim_pod',
    for: Pods,
    workers: WORKERS,
    triggers: [
      on(pods, { keys: (pod) => (templateEntries(pod).length > 0 ? keysOf([pod]) : []) }),
      on(templates, {
        atStart: false,
        keys: ({ metadata }) => keysOf(pods.by(byAwaitedTemplate, keyOf(metadata))),
      }),
      on(claims, {
        atStart: false,
        when: (claim, previous) =>
          previous !== undefined &&
          (!claim || controllerOf(claim)?.uid !== controllerOf(previous)?.uid),
        keys: ({ metadata }) => keysOf(pods.by(claimKeysOf, keyOf(metadata))),
      }),
    ],
    reconcile(key, pass) {
      const pod = pods.get(parseKey(key));
      return pod && reconcilePod(pod, { ...term, ...pass, countCreate });
    },
  });
}

function startClaimQueue(term: ClaimTerm): void {
  const { pods, claims } = term.caches;
  const claimsOf = (pod: ClaimingPod): string[] => [
    ...claimKeysOf(pod),
    ...keysOf(claims.by(byReservation, pod.metadata.uid)),
    ...keysOf(claims.by(byController, pod.metadata.uid)),
  ];
  term.queue({
    name: 'resource_claim',
    for: ResourceClaims,
    workers: WORKERS,
    triggers: [on(claims), on(pods, { atStart: false, onlyWith: claims, keys: claimsOf })],
    reconcile(key, pass) {
      const claim = claims.get(parseKey(key));
      return claim && reconcileClaim(claim, { ...term, ...pass });
    },
  });
}
