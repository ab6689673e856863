import { setImmediate } from 'node:timers/promises';
import { ApiError, createLogger, keyOf } from '@kcm/core';
import { NodeWriter } from './nodes/node-writer.js';
import { UnknownAttachments } from './placement/unknown-attachments.js';
import { demandTriggers, followAttachments } from './triggers.js';
import { reconcileVolume } from './volume-reconciler.js';

export const WAIT_MS = 360_000;

/** One kind of object, and a cache of it that lags until it is lastEvents to catch up. */
export class Kind {
  stored = new Map();
  cached = new Map();
  backlog = [];
  listeners = [];
  version = 0;
  cursor = 0;

  put(name, object) {
    const resourceVersion = String(++this.version);
    const uid = this.stored.get(name)?.metadata.uid ?? `uid-${resourceVersion}`;
    const next = object && {
      ...object,
      metadata: { ...object.metadata, name, uid, resourceVersion },
    };
    if (next) this.stored.set(name, next);
    else this.stored.delete(name);
    this.backlog.push([name, next]);
    return next;
  }

  deliver() {
    const [name, current] = this.backlog.shift() ?? [];
    if (!name) return;
    const previous = this.cached.get(name);
    if (current) this.cached.set(name, current);
    else this.cached.delete(name);
    this.cursor++;
    const content = (object) =>
      JSON.stringify(object, (key, value) => (key === 'resourceVersion' ? undefined : value));
    if (content(current) !== content(previous))
      for (const tell of this.listeners) tell(current, previous);
  }

  /** A cache for a new term. */
  open() {
    this.listeners = [];
    while (this.backlog.length > 0) this.deliver();
    const list = () => [...this.cached.values()];
    return {
      list,
      get: (at) => this.cached.get(keyOf(at)),
      by: (index, value) => list().filter((object) => index(object).includes(value)),
      onChange: (listener) => this.listeners.push(listener),
      follow: (listener) => {
        this.listeners.push(listener);
        for (const object of list()) listener(object, undefined);
      },
    };
  }
}

/**
 * The controller's own code for one term, under a scheduler that a test steps by hand. A key runs
 * once at a time and is parked until the cache shows its writes, as in core.
 */
export class SteppedTerm {
  waiting = new Set();
  busy = new Set();
  parked = new Map();
  timers = new Map();
  /** Requests that are sent and not yet served. */
  requests = [];

  constructor(cluster) {
    this.cluster = cluster;
    const caches = Object.fromEntries(
      Object.entries(cluster.kinds).map(([name, kind]) => [name, kind.open()]),
    );
    const wake = (key) => this.waiting.add(key);
    const addAfter = (key, delayMs = 0) =>
      delayMs > 0
        ? this.timers.set(key, Math.min(this.timers.get(key) ?? Infinity, cluster.nowMs + delayMs))
        : wake(key);
    const wakers = { wakeVolume: wake, wakeNode: addAfter };
    const clock = { monotonic: () => cluster.nowMs };
    this.writer = new NodeWriter(caches.nodes, wakers, clock);
    const state = {
      caches,
      // No periodic look, which would hide a change that wakes nobody.
      options: { maxWaitForUnmountMs: WAIT_MS, reconcileSyncPeriodMs: Infinity },
      clock,
      memory: new Map(),
      unknownAttachments: new UnknownAttachments(caches),
      writer: this.writer,
    };
    this.reconcile = (key, api) =>
      reconcileVolume(key, {
        ...state,
        api,
        explain: () => undefined,
        reportWait: () => undefined,
        time: () => undefined,
        requeueAfter: (delayMs) => addAfter(key, delayMs),
        events: { normal: () => undefined, warning: () => undefined },
        logger: (cluster.logger ??= createLogger({ level: 'silent' })),
        countForced: () => cluster.tally.forced++,
      });
    for (const { attach } of demandTriggers(state)) void attach({ add: wake, addAfter });
    void followAttachments(state, wakers);
  }

  get runnable() {
    for (const [key, dueAt] of this.timers) if (dueAt <= this.cluster.nowMs) this.waiting.add(key);
    const isParked = (key) =>
      this.parked.get(key)?.some(([kind, version]) => kind.cursor < version);
    return [...this.waiting].filter((key) => !this.busy.has(key) && !isParked(key));
  }

  async run(key) {
    this.waiting.delete(key);
    this.timers.delete(key);
    this.parked.set(key, []);
    this.busy.add(key);
    const { nodes, attachments } = this.cluster.kinds;
    const send =
      (verb, written) =>
      (_view, ...args) =>
        new Promise((resolve, reject) =>
          this.requests.push({ verb, args, key, written, resolve, reject }),
        );
    const api = {
      get: send('get'),
      patch: send('patch', nodes),
      jsonPatch: send('jsonPatch', nodes),
      create: send('create', attachments),
      delete: send('delete', attachments),
    };
    const work = key.includes('/') ? this.reconcile(key, api) : this.writer.reconcile(key, api);
    void work
      .catch((error) =>
        error instanceof ApiError
          ? this.waiting.add(key)
          : this.cluster.violations.push(error.stack),
      )
      .finally(() => this.busy.delete(key));
    await setImmediate();
  }

  /** `lost` is carried out with no answer. `late` gets no answer, and is returned to be carried out later. */
  async serve(index, outcome) {
    const [request] = this.requests.splice(index % this.requests.length, 1);
    if (!request) return undefined;
    const carryOut = this.cluster.prepare(request.verb, ...request.args);
    try {
      if (outcome === 'refused') throw new ApiError(403, {});
      if (outcome === 'late') throw new ApiError(504, {});
      const answer = carryOut();
      if (outcome === 'lost') throw new ApiError(504, {});
      request.resolve(answer);
    } catch (error) {
      request.reject(error);
    }
    const { key, written } = request;
    if (written && outcome !== 'refused') this.parked.get(key).push([written, written.version]);
    await setImmediate();
    return outcome === 'late' && written ? carryOut : undefined;
  }
}
