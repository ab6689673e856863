import { keyOf, type PersistentVolume, type PersistentVolumeClaim } from '@kcm/core';
import { annotationOf, BIND_COMPLETED } from '../annotations.js';
import { claimsByVolume, freeVolumesByLabel, volumesByClaim, type Caches } from '../watches.js';
import { FreeVolumes } from './free-volumes.js';
import {
  byPreference,
  fits,
  groupOf,
  isFree,
  isReservedFor,
  mismatches,
  offerOf,
  requestOf,
  type Offer,
  type Request,
} from './requirements.js';

const RETRY_REFUSED_MS = 15_000;

/** A volume that a claim is being written into. It ends when the volume changes, which decides that write. */
interface Reservation {
  readonly claimUid: string;
  readonly volume: PersistentVolume;
  /** Whether a write of unknown outcome may still bind it. */
  isUncertain: boolean;
}

/** Pairs claims with volumes, in whichever order they come, and gives no volume to two. */
export class Matcher {
  readonly #free = new FreeVolumes();
  readonly #byVolume = new Map<string, Reservation>();
  readonly #byClaim = new Map<string, Reservation>();
  /** The claims that nothing fitted, by group and then by key, longest waiting first. */
  readonly #waiting = new Map<string, Map<string, Request>>();
  readonly #groupOfWaiting = new Map<string, string>();
  /** The volume for whose sake each claim was woken. */
  readonly #offered = new Map<string, string>();
  /** By the key of a claim, the volumes that the apiserver refused to bind to it. */
  readonly #refused = new Map<string, { names: Set<string>; lastMs: number }>();

  constructor(
    private readonly caches: Pick<Caches, 'claims' | 'volumes'>,
    private readonly hooks: {
      readonly wakeVolume: (name: string) => void;
      readonly isBeingScrubbed: (name: string) => boolean;
    },
  ) {}

  /** Call it for every change to a volume. */
  noteVolume(name: string, volume: PersistentVolume | undefined): void {
    this.#end(this.#byVolume.get(name));
    this.#free.delete(name);
    if (volume && isFree(volume)) this.#free.add(offerOf(volume));
  }

  /** Call it when a claim has gone. */
  forget({ metadata }: PersistentVolumeClaim): void {
    this.#release(this.#byClaim.get(metadata.uid));
    this.#refused.delete(keyOf(metadata));
  }

  /** Call it as a claim's reconcile begins. A volume that was offered to it may have to look further. */
  stopWaiting(claimKey: string): void {
    const group = this.#groupOfWaiting.get(claimKey) ?? '';
    const claims = this.#waiting.get(group);
    if (claims?.delete(claimKey) && claims.size === 0) this.#waiting.delete(group);
    this.#groupOfWaiting.delete(claimKey);
    const offered = this.#offered.get(claimKey);
    this.#offered.delete(claimKey);
    if (offered) this.hooks.wakeVolume(offered);
  }

  /** The volume that is already meant for a claim, by a write of ours or by its `claimRef`. */
  reservedFor(claim: PersistentVolumeClaim): PersistentVolume | undefined {
    const reservation = this.#byClaim.get(claim.metadata.uid);
    if (reservation && this.#isCurrent(reservation.volume)) return reservation.volume;
    this.#end(reservation);
    const volumes = this.caches.volumes.by(volumesByClaim, keyOf(claim.metadata));
    const hasUid = ({ volume }: Offer): number => Number(!!volume.spec?.claimRef?.uid);
    return volumes
      .filter((volume) => isReservedFor(volume, claim))
      .map(offerOf)
      .filter((offer) => mismatches(requestOf(claim), offer).length === 0)
      .sort((a, b) => hasUid(b) - hasUid(a) || byPreference(a, b))[0]?.volume;
  }

  /** The best free volume. If there is none, the claim is woken by the first that fits. */
  choose(claim: PersistentVolumeClaim): PersistentVolume | undefined {
    const request = requestOf(claim);
    const offer = this.#best(request, this.#refused.get(keyOf(claim.metadata))?.names);
    if (offer) {
      if (this.#isCurrent(offer.volume)) return offer.volume;
      const { metadata } = offer.volume;
      this.noteVolume(metadata.name, this.caches.volumes.get(metadata));
      return this.choose(claim);
    }
    const [key, group] = [keyOf(claim.metadata), groupOf(request)];
    const claims = this.#waiting.get(group) ?? new Map<string, Request>();
    this.#waiting.set(group, claims.set(key, request));
    this.#groupOfWaiting.set(key, group);
    return undefined;
  }

  /** The key of one waiting claim to wake for this volume, so that a new volume does not wake them all. */
  offer(volumeName: string): string | undefined {
    const offer = this.#free.get(volumeName);
    if (!offer || !this.#mayTake(offer)) return undefined;
    for (const [key, request] of this.#waiting.get(groupOf(offer)) ?? []) {
      if (!fits(request, offer) || this.#refused.get(key)?.names.has(volumeName)) continue;
      this.stopWaiting(key);
      this.#offered.set(key, volumeName);
      return key;
    }
    return undefined;
  }

  /** Whether the claim may now be written into the volume. */
  reserve(volume: PersistentVolume, { metadata: { uid } }: PersistentVolumeClaim): boolean {
    const { name } = volume.metadata;
    if (this.hooks.isBeingScrubbed(name)) return false;
    const held = this.#byVolume.get(name);
    if (held) return held.claimUid === uid;
    // The claim has since named another volume than the one that was held for it.
    this.#release(this.#byClaim.get(uid));
    const reservation = { claimUid: uid, volume, isUncertain: false };
    this.#byVolume.set(name, reservation);
    this.#byClaim.set(uid, reservation);
    return true;
  }

  /** A refusal frees the volume, unless an earlier try may yet land. */
  noteFailure({ metadata }: PersistentVolumeClaim, isOutcomeUnknown: boolean): void {
    const reservation = this.#byClaim.get(metadata.uid);
    if (!reservation) return;
    reservation.isUncertain ||= isOutcomeUnknown;
    if (!reservation.isUncertain) this.#release(reservation);
  }

  /** The claim tries other volumes next. Otherwise one that cannot be written would stop every claim that it fits best. */
  noteRefusal({ metadata }: PersistentVolumeClaim, volumeName: string, nowMs: number): void {
    const names = this.#refused.get(keyOf(metadata))?.names ?? new Set<string>();
    this.#refused.set(keyOf(metadata), { names: names.add(volumeName), lastMs: nowMs });
  }

  /** Forgets a claim's refusals once the last is old. Returns the time until then, if it had any. */
  expireRefusals({ metadata }: PersistentVolumeClaim, nowMs: number): number | undefined {
    const refused = this.#refused.get(keyOf(metadata));
    const leftMs = refused && Math.max(0, refused.lastMs + RETRY_REFUSED_MS - nowMs);
    if (leftMs === 0) this.#refused.delete(keyOf(metadata));
    return leftMs;
  }

  #best(request: Request, except?: ReadonlySet<string>): Offer | undefined {
    const mayTake = (offer: Offer): boolean =>
      !except?.has(offer.volume.metadata.name) && this.#mayTake(offer);
    const { volumes } = this.caches;
    const [rarest] = Object.entries(request.selector?.matchLabels ?? {})
      .map((pair) => pair.join('='))
      .sort((a, b) => volumes.count(freeVolumesByLabel, a) - volumes.count(freeVolumesByLabel, b));
    // A common label is soon met in the order of size, and a rare one only through its index.
    if (rarest === undefined || volumes.count(freeVolumesByLabel, rarest) ** 2 > volumes.size) {
      return this.#free.best(request, mayTake);
    }
    return volumes
      .by(freeVolumesByLabel, rarest)
      .flatMap(({ metadata }) => this.#free.get(metadata.name) ?? [])
      .filter((offer) => fits(request, offer) && mayTake(offer))
      .sort(byPreference)[0];
  }

  /** A claim that names a volume and can have it goes before any that would merely fit. */
  #mayTake(offer: Offer): boolean {
    const { name } = offer.volume.metadata;
    if (this.#byVolume.has(name) || this.hooks.isBeingScrubbed(name)) return false;
    return !this.caches.claims
      .by(claimsByVolume, name)
      .some((claim) => annotationOf(claim, BIND_COMPLETED) ?? fits(requestOf(claim), offer));
  }

  /** A new version in which only `managedFields` differ is announced to nobody. */
  #isCurrent({ metadata }: PersistentVolume): boolean {
    return this.caches.volumes.get(metadata)?.metadata.resourceVersion === metadata.resourceVersion;
  }

  #release(reservation: Reservation | undefined): void {
    this.#end(reservation);
    if (reservation) this.hooks.wakeVolume(reservation.volume.metadata.name);
  }

  #end(reservation: Reservation | undefined): void {
    if (!reservation) return;
    this.#byVolume.delete(reservation.volume.metadata.name);
    if (this.#byClaim.get(reservation.claimUid) === reservation)
      this.#byClaim.delete(reservation.claimUid);
  }
}
