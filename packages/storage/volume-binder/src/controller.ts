import {
  allow,
  defineCustomController,
  Events,
  keyOf,
  parseKey,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  subresource,
  type Queue,
} from '@kcm/core';
import { hasBeenBound } from './claims/binding.js';
import { reconcileClaim } from './claims/reconcile.js';
import { Matcher } from './matching/matcher.js';
import { nearMisses } from './matching/near-misses.js';
import { serveMetrics } from './metrics.js';
import { options } from './options.js';
import { claimTriggers, volumeTriggers } from './triggers.js';
import { reconcileVolume } from './volumes/reconcile.js';
import { Recycler } from './volumes/recycler.js';
import { readTemplates } from './volumes/scrubber-pod.js';
import { watches } from './watches.js';

const WORKERS = 10;

/** Binds PersistentVolumeClaims to PersistentVolumes, and reclaims a volume when its claim has gone. */
export const persistentVolumeBinder = defineCustomController({
  name: 'persistentvolume-binder-controller',
  aliases: ['persistentvolume-binder'],
  serviceAccount: 'persistent-volume-binder',
  eventSource: 'persistentvolume-controller',
  options,
  watches,
  permissions: [
    allow(PersistentVolumes, 'get', 'create', 'update', 'delete'),
    allow(subresource(PersistentVolumes, 'status'), 'update'),
    allow(PersistentVolumeClaims, 'get', 'update'),
    allow(subresource(PersistentVolumeClaims, 'status'), 'update'),
    allow(Pods, 'get', 'create', 'delete'),
    allow(Events, 'watch'),
  ],
  async validate(values) {
    await readTemplates(values);
  },

  async start(term) {
    const { caches } = term;
    const recycler = new Recycler(await readTemplates(term.options), caches);
    const measures = serveMetrics(term);
    const matcher = new Matcher(caches, {
      isBeingScrubbed: (name) => recycler.isScrubbing(name),
      wakeVolume: (name) => {
        volumes.add(name);
      },
    });
    const wakeClaim = (key: string): void => {
      claims.add(key);
    };
    const shared = { ...term, matcher, recycler, measures, wakeClaim };

    const claims: Queue = term.queue({
      name: 'claims',
      workers: WORKERS,
      isGone: (key) => !caches.claims.get(parseKey(key)),
      triggers: claimTriggers(caches),
      reconcile(key, pass) {
        matcher.stopWaiting(key);
        const claim = caches.claims.get(parseKey(key));
        return claim && reconcileClaim(claim, { ...shared, ...pass });
      },
    });
    const volumes: Queue = term.queue({
      name: 'volumes',
      workers: WORKERS,
      for: PersistentVolumes,
      triggers: volumeTriggers(caches),
      async reconcile(name, pass) {
        const context = { ...shared, ...pass };
        const volume = caches.volumes.get({ name });
        if (!(await recycler.stopUnwanted(name, volume, context))) return undefined;
        return volume && reconcileVolume(volume, context);
      },
    });

    // Looking for near misses takes a walk over every volume, so it is done only when someone asks.
    term.onExplain(({ id }, at) => {
      const claim = id === PersistentVolumeClaims.id ? caches.claims.get(at) : undefined;
      if (!claim) return [];
      const last = claims.explain(keyOf(at));
      const isLooking = !claim.spec?.volumeName && !hasBeenBound(claim);
      const misses = isLooking ? nearMisses(claim, caches.volumes.list()) : [];
      return [{ ...last, notes: [...last.notes, ...misses] }];
    });
    caches.claims.onChange((current, previous) => {
      if (current || !previous) return;
      matcher.forget(previous);
      measures.abandon(previous);
    });
    await caches.volumes.follow((current, previous) => {
      if (previous && !current) measures.finish(previous);
      matcher.noteVolume((current ?? previous)?.metadata.name ?? '', current);
    });
  },
});
