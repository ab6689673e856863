import { setImmediate } from 'node:timers/promises';
import {
  ApiError,
  createLogger,
  deepEqual,
  type JsonPatchOperation,
  type KindsSpec,
  type KubeObject,
  type ObjectName,
  type Pass,
  type Term,
  type View,
} from '@kcm/core';
import { DiscoveryLoop, WatchedKinds } from '@kcm/core/testing';
import { garbageCollector } from './controller.js';
import type { Policy } from './decision.js';
import { KINDS, LaggingCache, World } from './world.fixture.js';

/** A key that is delayed for longer runs only when nothing else can, so that polling hides no fault. */
const SOON_MS = 5000;

type Spec = Parameters<Term['queue']>[0];
type Step = () => void;

interface Line {
  readonly spec: Spec;
  readonly ready: Set<string>;
  readonly later: Set<string>;
  readonly running: Set<string>;
}

/** Runs the real controller on a `World`, with a seed choosing what happens next. */
export class Simulation {
  readonly world = new World();
  /** What the collector did that it never may. */
  readonly offences: string[] = [];
  /** What discovery shows. */
  served = KINDS;
  requestCount = 0;
  reconcileCount = 0;
  queuedCount = 0;
  readonly #lines: Line[] = [];
  /** Requests on their way to the server, and answers on their way back. */
  readonly #inFlight = new Set<Step>();
  readonly #longTimers = new Set<Step>();
  #nowMs = 0;

  /** @param faultRate The share of requests that fail, and of watch events that become a new list. */
  constructor(
    private seed: number,
    private readonly faultRate = 0,
  ) {}

  async start() {
    const nothing = () => undefined;
    const discover = () => ({ resources: this.served, served: this.served, failed: [] });
    const after = (delayMs: number, callback: Step) => {
      if (delayMs >= SOON_MS) this.#longTimers.add(callback);
      else void setImmediate().then(callback);
      return () => this.#longTimers.delete(callback);
    };
    const term = {
      options: { workers: 3 },
      signal: new AbortController().signal,
      clock: { monotonic: () => this.#nowMs, after },
      logger: createLogger({ write: nothing }),
      metrics: { counter: () => ({ inc: nothing }) },
      events: { warning: nothing },
      watch: ({ id }: View) => this.world.lanes.get(id) ?? new LaggingCache(),
      watchKinds: (spec: KindsSpec) => WatchedKinds.start(term, loop, spec),
      queue: (spec: Spec) => this.#queue(spec),
      reportHealth: nothing,
      onExplain: nothing,
      serveDebug: nothing,
    } as unknown as Term;
    const loop = new DiscoveryLoop({ ...term, discover: () => Promise.resolve(discover()) });
    await garbageCollector.start(term);
  }

  /** Takes up to `count` steps, and resolves to whether nothing is left to do. */
  async run(count: number) {
    for (let taken = 0; taken < count; taken++) {
      let steps = this.#possibleSteps();
      if (steps.length === 0) {
        // A short timer may be about to fire.
        await setImmediate();
        steps = this.#possibleSteps();
      }
      if (steps.length === 0) return true;
      steps[Math.floor(this.#random() * steps.length)]!();
      await setImmediate();
    }
    return false;
  }

  /** Lets the long delays run out. */
  passTime() {
    this.#nowMs += 10_000;
    for (const fire of [...this.#longTimers]) if (this.#longTimers.delete(fire)) fire();
    for (const { ready, later } of this.#lines) {
      for (const key of later) ready.add(key);
      later.clear();
    }
  }

  #random() {
    this.seed = (Math.imul(this.seed, 1664525) + 1013904223) >>> 0;
    return this.seed / 2 ** 32;
  }

  #possibleSteps(): Step[] {
    const deliveries = [...this.world.lanes.values()]
      // The first kind lags the most, since even lags rarely put events far out of order.
      .flatMap((lane, i) => (lane.isBehind ? Array<LaggingCache>(1 + i * i).fill(lane) : []))
      .map((lane) => () => {
        lane.advance(this.#random() < this.faultRate);
      });
    const reconciles = this.#lines.flatMap((line) => {
      if (line.running.size >= (line.spec.workers ?? 1)) return [];
      for (const key of line.ready) {
        if (!line.running.has(key)) return [() => void this.#reconcile(line, key)];
      }
      return [];
    });
    const traffic = [...this.#inFlight].flatMap((step) => [step, step, step]);
    return [...deliveries, ...reconciles, ...traffic];
  }

  #queue(spec: Spec) {
    const line: Line = { spec, ready: new Set(), later: new Set(), running: new Set() };
    this.#lines.push(line);
    return {
      add: (key: string) => {
        this.queuedCount++;
        line.ready.add(key);
      },
      addAfter: (key: string, delayMs: number) => lineFor(line, delayMs).add(key),
    };
  }

  async #reconcile(line: Line, key: string) {
    this.reconcileCount++;
    line.ready.delete(key);
    line.later.delete(key);
    line.running.add(key);
    try {
      await line.spec.reconcile(key, {
        api: this.#api,
        explain: () => undefined,
        reportWait: () => undefined,
        hasWaited: () => true,
        requeueAfter: (delayMs: number) => lineFor(line, delayMs).add(key),
      } as unknown as Pass);
    } catch (error) {
      if (!(error instanceof ApiError)) this.offences.push(`threw ${String(error)}`);
      line.ready.add(key);
    }
    line.running.delete(key);
  }

  readonly #api = {
    get: (view: View, at: ObjectName) => this.#request(() => this.world.lane(view).stored.get(at)),
    scan: (view: View, _options: unknown, receive: (object: KubeObject) => void) =>
      this.#request(() => this.world.lane(view).stored.list()).then((all) => {
        all.forEach(receive);
      }),
    may: () => true,
    /** The collector only ever tests a list of the metadata and replaces it. */
    jsonPatch: (view: View, object: KubeObject, [test, change]: JsonPatchOperation[]) =>
      this.#request(() => {
        const field = test.path[1];
        const { metadata } = this.world.target(view, object, (stored) =>
          deepEqual(stored.metadata[field], test.value),
        );
        this.world.store(view, { metadata: { ...metadata, [field]: change.value } });
      }),
    delete: (
      view: View,
      object: KubeObject,
      options: { ifStill: (live: KubeObject) => boolean; propagationPolicy: Policy },
    ) =>
      this.#request(() => {
        const stored = this.world.target(view, object, options.ifStill);
        this.#audit(stored);
        this.world.delete(view, stored, options.propagationPolicy);
      }),
  };

  #audit({ metadata: { name, ownerReferences = [] } }: KubeObject) {
    if (ownerReferences.length === 0) this.offences.push(`deleted ${name}, which has no owner`);
    for (const { uid } of ownerReferences) {
      const owner = this.world.objects.get(uid)?.object.metadata;
      const isWaiting =
        owner?.deletionTimestamp && owner.finalizers?.includes('foregroundDeletion');
      if (owner && !isWaiting) this.offences.push(`deleted ${name}, whose owner ${uid} lives`);
      if (this.world.orphaners.has(uid)) this.offences.push(`deleted ${name}, an orphan of ${uid}`);
    }
  }

  /** A request can be lost on the way there or on the way back. */
  async #request<R>(carryOut: () => R): Promise<R> {
    this.requestCount++;
    await this.#travel();
    const result = carryOut();
    await this.#travel();
    return result;
  }

  #travel() {
    return new Promise<void>((resolve, reject) => {
      const arrive = () => {
        this.#inFlight.delete(arrive);
        if (this.#random() < this.faultRate / 2) reject(new ApiError(500, 'lost'));
        else resolve();
      };
      this.#inFlight.add(arrive);
    });
  }
}

function lineFor({ ready, later }: Line, delayMs: number) {
  return delayMs < SOON_MS ? ready : later;
}
