import { Pods } from '../api/built-in.js';
import { ControllerCache } from '../cache/controller-cache.js';
import type { Informer } from '../cache/informer.js';
import { versionedId } from '../cache/informers.js';
import { Reader } from '../client/reader.js';
import { ControllerRun, type TermContext } from '../controller/controller-run.js';
import type { Controller } from '../controller/controller.js';
import type { Problem } from '../controller/explanation.js';
import { HeadStart } from '../controller/head-start.js';
import { DiscoveryLoop } from '../kinds/discovery-loop.js';
import { MutatingWebhooks } from '../controller/mutating-webhooks.js';
import { permits } from '../controller/permissions.js';
import type { Versions } from '../leader/lease-record.js';
import type { Leadership } from '../leader/leadership.js';
import { systemClock } from '../time/clock.js';
import { childOf, finishesWithin, onAbort, pause, untilAborted } from '../time/signals.js';
import { readMaterial } from '../transport/cluster-config.js';
import type { Connections } from './connections.js';
import { DuplicateWork } from './duplicate-work.js';
import type { ManagerOptions } from './manager-options.js';

/** How long a warm cache gets to reach the last leader's version before it is listed instead. */
const HAND_OVER_PATIENCE_MS = 250;
const DRAIN_MS = 20_000;
const SETTLE_MS = 500;
const SETTLE_POLL_MS = 10;
const UNSERVED_POLL_MS = 100;

export interface LeadingContext extends Pick<TermContext, 'informers' | 'logger' | 'metrics'> {
  readonly controllers: readonly Controller[];
  readonly connections: Connections;
  readonly options: ManagerOptions;
}

/** One term: every controller, from proving its caches current to draining its writes. */
export class Leading {
  readonly runs: readonly ControllerRun[];
  readonly #life: AbortController;
  readonly #duplicateWork?: DuplicateWork;
  #failure?: { readonly error: unknown };
  readonly #proofs = new WeakMap<Informer, Promise<void>>();
  readonly #proven = new WeakSet<Informer>();

  /** @param leadership Absent when there is no election. */
  constructor(
    private readonly context: LeadingContext,
    private readonly leadership: Leadership | undefined,
    stop: AbortSignal,
  ) {
    const { controllers, connections, options } = context;
    const { signal } = (this.#life = childOf(stop));
    onAbort(leadership?.signal, () => {
      this.#life.abort(leadership?.signal.reason);
    });
    const clock = options.clock ?? systemClock;
    const sharedReader = new Reader(connections.shared, { signal });
    const discoveryLoop = new DiscoveryLoop({
      clock,
      signal,
      discover: () => sharedReader.discover(),
      watch: (view) => {
        const informer = context.informers.open({ controller: 'discovery', view }, signal);
        return new ControllerCache('discovery', informer, view, signal, this.#prove(informer));
      },
    });
    if (options.detectDuplicateWork && !options.dryRun) {
      this.#duplicateWork = new DuplicateWork(context);
      void this.#duplicateWork.run(sharedReader, signal);
    }
    const webhooks = new MutatingWebhooks(sharedReader);
    // After a hand-over the caches are warm, and the first pod would wait for this alone.
    const makesPods = controllers.some(({ permissions }) => permits(permissions, 'create', Pods));
    if (makesPods && leadership?.inherited.size) void webhooks.coverCreatesOf(Pods);
    const shared: TermContext = {
      ...context,
      signal,
      clock,
      headStart: new HeadStart(),
      sharedReader,
      webhooks,
      discoveryLoop,
      onOwnEvent: this.#duplicateWork?.onOwnEvent,
      prove: (informer) => this.#prove(informer),
      policy: {
        fence: leadership?.fence,
        writeWindow: leadership?.writeWindow,
        timeoutMs: options.requestTimeoutMs,
        fieldManager: options.fieldManager,
      },
      dryRun: options.dryRun,
      reconcileMetrics: options.reconcileMetrics,
      certificateAuthority: () => readMaterial(connections.config.ca, 'certificate authority'),
    };
    this.runs = controllers.map(
      (one) => new ControllerRun(one, connections.forController(one), shared),
    );
  }

  get signal(): AbortSignal {
    return this.#life.signal;
  }

  problems(): Problem[] {
    return [...this.runs, this.#duplicateWork].flatMap((part) => part?.problems() ?? []);
  }

  /**
   * Starts each controller as soon as its own caches allow. It does not wait for one whose kind is
   * not served, and resolves to false if the term ends first.
   */
  async start(): Promise<boolean> {
    await Promise.all(this.runs.map((run) => this.#start(run)));
    return !this.signal.aborted;
  }

  /** Resolves at the end of the term, and rejects if a controller that could not start ended it. */
  async ended(): Promise<void> {
    await untilAborted(this.signal);
    if (this.#failure) throw this.#failure.error;
  }

  /** Ends the term of our own accord. */
  resign(reason: string): void {
    this.#life.abort(new Error(reason));
  }

  /** Stops the controllers, and frees the Lease if all their writes have been answered. */
  async finish(): Promise<void> {
    const { leadership } = this;
    this.#life.abort();
    const drained = await finishesWithin(
      systemClock,
      DRAIN_MS,
      Promise.all(this.runs.map((run) => run.drain())),
    );
    if (!drained)
      this.context.logger.warn(
        {},
        'Some reconciles have not ended, so the Lease is left to expire',
      );
    if (!leadership || leadership.signal.aborted) return;
    if (drained) await leadership.release(await this.#versions());
    else leadership.end('writes were still in flight');
  }

  async #start(run: ControllerRun): Promise<void> {
    const starting = childOf(this.signal);
    void run
      .start()
      .catch((error: unknown) => {
        if (!this.signal.aborted) this.#failure = { error };
        this.#life.abort(error);
      })
      .finally(() => {
        starting.abort();
      });
    while (!starting.signal.aborted && run.unserved.length === 0) {
      await pause(systemClock, UNSERVED_POLL_MS, starting.signal);
    }
    if (starting.signal.aborted) return;
    this.context.logger.warn(
      {
        controller: run.controller.name,
        kinds: run.unserved.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`).join(),
      },
      'The server does not serve a kind, so its controller waits: install the CRD or enable the API',
    );
  }

  #prove(informer: Informer): Promise<void> {
    let proof = this.#proofs.get(informer);
    if (!proof) {
      const version =
        informer.isConfirmed && this.leadership?.inherited.get(versionedId(informer.view));
      proof = version ? informer.reach(version, HAND_OVER_PATIENCE_MS) : informer.refresh();
      void proof.then(() => this.#proven.add(informer));
      this.#proofs.set(informer, proof);
    }
    return proof;
  }

  /** What the next leader's caches must reach. A kind that is left out, it lists. */
  async #versions(): Promise<Versions> {
    const informers = this.context.informers.standing.filter((one) => this.#proven.has(one));
    const endsAt = performance.now() + SETTLE_MS;
    while (informers.some(({ settledVersion }) => !settledVersion) && performance.now() < endsAt) {
      await pause(systemClock, SETTLE_POLL_MS);
    }
    return new Map(
      informers.flatMap(({ view, settledVersion }) =>
        settledVersion ? [[versionedId(view), settledVersion]] : [],
      ),
    );
  }
}
