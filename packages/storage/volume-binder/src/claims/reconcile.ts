import {
  ApiError,
  isAddressable,
  isOutcomeUnknown,
  messageOf,
  isTerminating,
  keyOf,
  PersistentVolumeClaims,
  PersistentVolumes,
  type Outcome,
  type PersistentVolume,
  type PersistentVolumeClaim,
  type StorageClass,
} from '@kcm/core';
import {
  annotated,
  annotationOf,
  BETA_PROVISIONER,
  PROVISIONER,
  withMigratedTo,
} from '../annotations.js';
import type { Context } from '../context.js';
import { classOf } from '../matching/requirements.js';
import { periodMs } from '../options.js';
import { HOST_PATH, hostPathVolumeFor } from '../volumes/host-path.js';
import { volumeInPhase } from '../volumes/lifecycle.js';
import { livePodsByClaim } from '../watches.js';
import {
  claimBoundTo,
  claimInPhase,
  hasBeenBound,
  obstacleTo,
  volumeBoundTo,
  type Obstacle,
} from './binding.js';
import { defaultClassOf, waitOf, waitsForConsumer, wantsDefaultClass } from './provisioning.js';

/** What admission and validation answer with. The same write would be refused again. */
const REFUSALS = [400, 403, 422];

export async function reconcileClaim(
  claim: PersistentVolumeClaim,
  context: Context,
): Promise<Outcome> {
  try {
    return await advance(claim, context);
  } catch (error) {
    if (isRefusal(error))
      context.events.warning(PersistentVolumeClaims, claim, 'FailedBinding', messageOf(error));
    throw error;
  }
}

function isRefusal(error: unknown): boolean {
  return error instanceof ApiError && REFUSALS.includes(error.code);
}

async function advance(claim: PersistentVolumeClaim, context: Context): Promise<Outcome> {
  const { api, caches, matcher } = context;
  const provisioner = annotationOf(claim, PROVISIONER) ?? annotationOf(claim, BETA_PROVISIONER);
  const migrated = withMigratedTo(claim, provisioner);
  if (migrated !== claim) {
    // The change brings the claim up again.
    await api.update(PersistentVolumeClaims, migrated);
    return undefined;
  }

  const name = claim.spec?.volumeName;
  if (name || hasBeenBound(claim)) {
    const volume = name ? caches.volumes.get({ name }) : undefined;
    const obstacle = obstacleTo(claim, volume);
    if (obstacle?.phase === 'Lost') return markLost(claim, obstacle, context);
    return obstacle
      ? keepPending(claim, obstacle, context)
      : volume && bind(claim, volume, context);
  }

  const reserved = matcher.reservedFor(claim);
  if (reserved) return bind(claim, reserved, context);
  if (isTerminating(claim)) return withhold(context);
  const storageClass = caches.classes.get({ name: classOf(claim) });
  const chosen = waitsForConsumer(storageClass) ? undefined : matcher.choose(claim);
  if (chosen) return bind(claim, chosen, context);
  const retryInMs = matcher.expireRefusals(claim, context.clock.monotonic());
  if (retryInMs !== undefined) context.requeueAfter(retryInMs);
  return askForVolume(claim, storageClass, context);
}

/** A claim that is being deleted would only release the volume again, which may erase it. */
function withhold({ explain }: Context): Outcome {
  explain('It is being deleted, so it gets no volume.');
  return undefined;
}

/** The volume is written first: its version admits one claim, and its `claimRef` leads any successor here. */
async function bind(
  claim: PersistentVolumeClaim,
  found: PersistentVolume,
  context: Context,
): Promise<Outcome> {
  const { api, matcher, measures, explain, options } = context;
  const { name } = found.metadata;
  let volume = volumeBoundTo(found, claim);
  if (volume !== found) {
    if (isTerminating(claim) && !hasBeenBound(claim)) return withhold(context);
    if (!matcher.reserve(found, claim)) {
      explain(`The volume ${name} is being scrubbed, or being bound to another claim.`);
      return { requeueAfterMs: periodMs(options) };
    }
    volume = await api.update(PersistentVolumes, volume).catch((error: unknown) => {
      if (isRefusal(error)) matcher.noteRefusal(claim, name, context.clock.monotonic());
      matcher.noteFailure(claim, isOutcomeUnknown(error));
      throw error;
    });
  }
  const boundVolume = volumeInPhase(volume, 'Bound');
  if (boundVolume !== volume) await api.updateStatus(PersistentVolumes, boundVolume);
  const named = claimBoundTo(claim, name);
  const stored = named === claim ? claim : await api.update(PersistentVolumeClaims, named);
  const boundClaim = claimInPhase(stored, 'Bound', volume);
  if (boundClaim !== stored) await api.updateStatus(PersistentVolumeClaims, boundClaim);
  measures.finish(claim);
  explain(`It is bound to the volume ${name}.`);
  return undefined;
}

async function askForVolume(
  claim: PersistentVolumeClaim,
  storageClass: StorageClass | undefined,
  context: Context,
): Promise<Outcome> {
  const { api, caches, measures, options } = context;
  const fallback = wantsDefaultClass(claim) && defaultClassOf(caches.classes.list());
  if (fallback) {
    const spec = { ...claim.spec, storageClassName: fallback.metadata.name };
    context.explain(`It gets the default class ${spec.storageClassName}.`);
    return measures.assigningClass(api.update(PersistentVolumeClaims, { ...claim, spec }));
  }
  const unscheduledPods = caches.pods
    .by(livePodsByClaim, keyOf(claim.metadata))
    .flatMap(({ metadata, spec }) => (spec?.nodeName ? [] : metadata.name));
  const { provisioner, ...wait } = waitOf(claim, {
    storageClass,
    unscheduledPods,
    mayProvision: options.enableDynamicProvisioning,
    mayProvisionHostPath: options.enableHostPathProvisioner,
  });
  if (!provisioner) return keepPending(claim, wait, context);
  measures.begin('provision', claim, provisioner);
  const handedOver = annotated(claim, {
    [PROVISIONER]: provisioner,
    [BETA_PROVISIONER]: provisioner,
  });
  if (handedOver === claim && provisioner !== HOST_PATH) return keepPending(claim, wait, context);
  context.explain(wait.message);
  if (handedOver === claim) return storageClass && provisionHostPath(claim, storageClass, context);
  await api.update(PersistentVolumeClaims, handedOver).catch((error: unknown) => {
    measures.fail('provision', provisioner);
    throw error;
  });
  return undefined;
}

async function provisionHostPath(
  claim: PersistentVolumeClaim,
  storageClass: StorageClass,
  { api, events, measures }: Context,
): Promise<void> {
  const create = api.create(PersistentVolumes, hostPathVolumeFor(claim, storageClass));
  const { metadata } = await measures.timing('provision', create);
  const message = `Successfully provisioned volume ${metadata.name} using ${HOST_PATH}`;
  events.normal(PersistentVolumeClaims, claim, 'ProvisioningSucceeded', message);
}

async function keepPending(
  claim: PersistentVolumeClaim,
  { event, message }: Obstacle,
  { api, events, explain, options }: Context,
): Promise<Outcome> {
  explain(message);
  if (event) events[event.type](PersistentVolumeClaims, claim, event.reason, message);
  const pending = claimInPhase(claim, 'Pending');
  if (pending !== claim) await api.updateStatus(PersistentVolumeClaims, pending);
  // Events expire, so it is repeated for as long as the claim waits.
  return { requeueAfterMs: event && periodMs(options) };
}

async function markLost(
  claim: PersistentVolumeClaim,
  cached: Obstacle,
  { api, events, explain, options }: Context,
): Promise<Outcome> {
  if (claim.status?.phase === 'Lost') {
    explain(cached.message);
    return undefined;
  }
  const name = claim.spec?.volumeName ?? '';
  const loss = isAddressable(name)
    ? obstacleTo(claim, await api.get(PersistentVolumes, { name }))
    : cached;
  explain(loss?.message ?? `Waiting for the cache to show the volume ${name} as it is.`);
  if (!loss?.event) return { requeueAfterMs: periodMs(options) };
  await api.updateStatus(PersistentVolumeClaims, claimInPhase(claim, 'Lost'));
  events.warning(PersistentVolumeClaims, claim, loss.event.reason, loss.message);
  return undefined;
}
