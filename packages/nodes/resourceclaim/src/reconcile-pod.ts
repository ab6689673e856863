import { ClaimingPods, type ClaimingPod } from '@kcm/claim-consumers';
import {
  byController,
  controllerOf,
  isFinished,
  isTerminating,
  messageOf,
  Pods,
  ResourceClaims,
  type Pass,
} from '@kcm/core';
import type { ClaimTerm } from './declarations.js';
import {
  claimFromTemplate,
  claimsByEntry,
  missingGate,
  templateEntries,
  type Entry,
} from './generated-claims.js';
import type { CountCreate } from './metrics.js';

type Context = ClaimTerm & Pass & { readonly countCreate: CountCreate };

const needsClaims = (pod: ClaimingPod): boolean => !isFinished(pod) && !isTerminating(pod);

/** Gives each of a pod's templates one claim, and records it in the pod's status. */
export async function reconcilePod(pod: ClaimingPod, context: Context): Promise<void> {
  if (!needsClaims(pod)) return;
  const { api, caches, events, explain } = context;
  const { namespace, uid } = pod.metadata;
  const owned = caches.claims
    .by(byController, uid)
    .filter(({ metadata }) => metadata.namespace === namespace);
  const ownedNames = new Set(owned.map(({ metadata }) => metadata.name));
  const made = claimsByEntry(owned);

  const records = [];
  for (const entry of templateEntries(pod)) {
    const { name, recorded } = entry;
    if (recorded && (ownedNames.has(recorded) || !(await isLost(pod, entry, context)))) {
      explain(`Its claim for ${name} is ${recorded}.`);
      continue;
    }
    try {
      const resourceClaimName = made.get(name) ?? (await create(pod, entry, context));
      records.push({ name, resourceClaimName });
    } catch (error) {
      const message = `PodResourceClaim ${name}: ${messageOf(error)}`;
      events.warning(Pods, pod, 'FailedResourceClaimCreation', message);
      explain(`It has no claim for ${name}: ${messageOf(error)}.`);
      api.failLater(error);
    }
  }
  if (records.length === 0) return;
  // The server merges this list by name, so the pod's other records stay.
  const status = { resourceClaimStatuses: records };
  await api.patch(ClaimingPods, pod, { status }, { subresource: 'status', type: 'strategic' });
}

/** Either cache may lag: the claim may exist, or may have gone because the pod has. */
async function isLost(
  { metadata }: ClaimingPod,
  { name, recorded = '' }: Entry,
  { api, requeueAfter }: Context,
): Promise<boolean> {
  const claim = await api.get(ResourceClaims, { namespace: metadata.namespace, name: recorded });
  if (claim && controllerOf(claim)?.uid === metadata.uid) {
    // If it goes before the cache has seen it, no event will say so.
    requeueAfter(10_000);
    return false;
  }
  const pod = await api.get(ClaimingPods, metadata);
  if (pod?.metadata.uid !== metadata.uid || !needsClaims(pod)) return false;
  return templateEntries(pod).some((one) => one.name === name && one.recorded === recorded);
}

async function create(pod: ClaimingPod, entry: Entry, context: Context): Promise<string> {
  const { api, caches, options, countCreate } = context;
  const template = caches.templates.get({
    namespace: pod.metadata.namespace,
    name: entry.template,
  });
  const subject = `resource claim template "${entry.template}"`;
  if (!template) throw new Error(`${subject}: not found`);
  const { spec } = template.spec;
  const gate = missingGate(spec, options);
  if (gate) throw new Error(`${subject}: it needs the feature gate ${gate}, which is off`);
  try {
    const draft = claimFromTemplate(pod, entry, template);
    const claim = await api.create(ResourceClaims, draft, { slot: entry.name });
    countCreate(spec, 'success');
    return claim.metadata.name;
  } catch (error) {
    countCreate(spec, 'failure');
    throw error;
  }
}
