import {
  isFinished,
  isOutcomeUnknown,
  isTerminating,
  keyOf,
  messageOf,
  PersistentVolumes,
  Pods,
  type ObjectName,
  type Outcome,
  type PersistentVolume,
} from '@kcm/core';
import { claimKeyOf } from '@kcm/volume-sources';
import type { Context } from '../context.js';
import { periodMs } from '../options.js';
import { livePodsByClaim, type Caches } from '../watches.js';
import { isReleased, reclaimOf, unbound } from './lifecycle.js';
import { markFailed } from './mark-failed.js';
import { copyEvents } from './scrubber-events.js';
import { scrubberFor, scrubberNameOf, type Templates } from './scrubber-pod.js';

const ScrubberView = Pods.select('status.phase', 'status.message');
/** The longest that an apiserver works on a request. */
const UNANSWERED_WRITE_MS = 60_000;
const RETRY_MS = 15_000;

/** The recycling of one volume after one claim. Times are monotonic. */
interface Scrub {
  /** The uids of the volume and of the claim. */
  readonly subject: string;
  readonly at: ObjectName;
  /** Only a pod that this leader made is known to have scrubbed this volume since it was released. */
  podUid?: string;
  /** Ends the copying of that pod's events. */
  copying?: AbortController;
  isDone?: boolean;
  retryAtMs?: number;
  /** Until then a create of unknown outcome may start a scrubber, which must not meet a new claim's data. */
  uncertainUntilMs?: number;
}

/** Erases released volumes with scrubber pods, and makes them available again. */
export class Recycler {
  readonly #scrubs = new Map<string, Scrub>();

  constructor(
    private readonly templates: Templates,
    private readonly caches: Pick<Caches, 'pods' | 'volumes'>,
  ) {}

  isScrubbing(volumeName: string): boolean {
    return this.#scrubs.has(volumeName) || this.#runningScrubber(volumeName) !== undefined;
  }

  /** Calls off a scrub whose volume has gone, or is no longer to be recycled. Resolves to whether that is over. */
  async stopUnwanted(
    name: string,
    volume: PersistentVolume | undefined,
    context: Context,
  ): Promise<boolean> {
    const isWanted =
      volume?.spec?.claimRef?.uid && isReleased(volume) && reclaimOf(volume).action === 'recycle';
    const at = isWanted ? undefined : this.#runningScrubber(name);
    const scrub = this.#scrubs.get(name) ?? (at && { subject: '', at });
    if (!scrub || (isWanted && scrub.subject === subjectOf(volume))) return true;
    if (!(await isOver(scrub, context))) return false;
    this.#scrubs.delete(name);
    return true;
  }

  /** Takes the next step for a volume whose claim a live read has just shown to be gone. */
  async recycle(volume: PersistentVolume, context: Context): Promise<Outcome> {
    const { api, events, explain } = context;
    const { name } = volume.metadata;
    const draft = scrubberFor(volume, this.templates, context.options);
    const scrub = this.#scrubs.get(name) ?? { subject: subjectOf(volume), at: draft.metadata };
    this.#scrubs.set(name, scrub);

    if (!scrub.isDone) {
      const pod = await api.get(ScrubberView, scrub.at);
      if (!scrub.podUid) {
        if (pod) await isOver(scrub, context);
        else await start(volume, scrub, draft, context);
        return undefined;
      }
      const { phase, message = 'pod failed' } = pod?.status ?? {};
      if (pod?.metadata.uid !== scrub.podUid)
        return fail(volume, scrub, 'recycler pod was deleted', context);
      if (phase === 'Failed') return fail(volume, scrub, message, context);
      scrub.isDone = phase === 'Succeeded';
    }
    if (!scrub.isDone) explain(`Waiting for the pod ${keyOf(scrub.at)} to scrub it.`);
    if (!scrub.isDone || !(await isOver(scrub, context))) return undefined;
    await api.update(PersistentVolumes, unbound(volume));
    this.#scrubs.delete(name);
    events.normal(PersistentVolumes, volume, 'VolumeRecycled', 'Volume recycled');
    return undefined;
  }

  /** An earlier leader may have left one, which would erase the next claim's data. */
  #runningScrubber(name: string): ObjectName | undefined {
    const volume = this.caches.volumes.get({ name });
    const at = volume && scrubberNameOf(volume, this.templates);
    const pod = at && this.caches.pods.get(at);
    return pod && !isFinished(pod) ? at : undefined;
  }
}

function subjectOf({ metadata, spec }: PersistentVolume): string {
  return `${metadata.uid} ${spec?.claimRef?.uid ?? ''}`;
}

async function start(
  volume: PersistentVolume,
  scrub: Scrub,
  draft: ReturnType<typeof scrubberFor>,
  context: Context,
): Promise<void> {
  const { api, caches, clock, events, explain, options, requeueAfter } = context;
  const waitMs = (scrub.retryAtMs ?? 0) - clock.monotonic();
  if (scrub.retryAtMs !== undefined && waitMs > 0) {
    explain(`${volume.status?.message ?? 'Recycle failed'}. It will be tried again.`);
    requeueAfter(waitMs);
    return;
  }
  // If there is a new claim of the old one's name, the pods are its own.
  const { namespace, name = '' } = volume.spec?.claimRef ?? {};
  const users = caches.claims.get({ namespace, name })
    ? []
    : caches.pods
        .by(livePodsByClaim, claimKeyOf(volume) ?? '')
        .filter(({ spec }) => spec?.nodeName);
  if (users.length > 0) {
    const message = `Volume is used by pods: ${users.map(({ metadata }) => keyOf(metadata)).join()}`;
    explain(message);
    events.normal(PersistentVolumes, volume, 'VolumeFailedRecycle', message);
    requeueAfter(periodMs(options) ?? RETRY_MS);
    return;
  }
  // A pod's create cannot depend on the volume's version, as a write to the volume does.
  const live = await api.get(PersistentVolumes, volume.metadata);
  if (live?.metadata.resourceVersion !== volume.metadata.resourceVersion) {
    requeueAfter(RETRY_MS);
    return;
  }
  try {
    const pod = await api.create(Pods, draft);
    scrub.podUid = pod.metadata.uid;
    scrub.copying = new AbortController();
    if (!context.isDryRun) void copyEvents(pod, volume, scrub.copying.signal, context);
    explain(`Waiting for the pod ${keyOf(scrub.at)} to scrub it.`);
  } catch (error) {
    if (isOutcomeUnknown(error)) scrub.uncertainUntilMs = clock.monotonic() + UNANSWERED_WRITE_MS;
    await fail(volume, scrub, `cannot create the recycler pod: ${messageOf(error)}`, context);
  }
}

/** Deletes any pod of the scrubber's name, and resolves to whether none is left or can still appear. */
async function isOver(
  scrub: Scrub,
  { api, clock, explain, requeueAfter }: Context,
): Promise<boolean> {
  scrub.copying?.abort();
  const waitMs = (scrub.uncertainUntilMs ?? -Infinity) - clock.monotonic();
  const pod = await api.get(ScrubberView, scrub.at);
  if (pod && !isTerminating(pod)) await api.delete(ScrubberView, pod);
  if (pod) explain(`Waiting for the pod ${keyOf(scrub.at)} to go.`);
  else if (waitMs > 0) {
    explain(
      `A request to create the pod ${keyOf(scrub.at)} had no answer, and may still take effect.`,
    );
    requeueAfter(waitMs);
  }
  return !pod && waitMs <= 0;
}

async function fail(
  volume: PersistentVolume,
  scrub: Scrub,
  cause: string,
  context: Context,
): Promise<void> {
  const { clock, explain, options, requeueAfter } = context;
  const message = `Recycle failed: ${cause}`;
  const delayMs = periodMs(options) ?? RETRY_MS;
  scrub.podUid = undefined;
  scrub.copying?.abort();
  scrub.retryAtMs = clock.monotonic() + delayMs;
  requeueAfter(delayMs);
  explain(message);
  await markFailed(volume, 'VolumeFailedRecycle', message, context);
}
