import type { ObjectName } from '../api/model.js';
import type { View } from '../api/resource.js';
import { Informers } from '../cache/informers.js';
import { Client } from '../client/client.js';
import type { Controller } from '../controller/controller.js';
import type {
  DebugPage,
  Explanation,
  KeyedExplanation,
  Problem,
} from '../controller/explanation.js';
import type { Leadership } from '../leader/leadership.js';
import { createLogger, type Logger } from '../telemetry/logger.js';
import { messageOf } from '../telemetry/message-of.js';
import { Metrics } from '../telemetry/metrics.js';
import { childOf } from '../time/signals.js';
import { ConfigError } from '../transport/errors.js';
import { loadKubeconfig } from '../transport/kubeconfig.js';
import { cacheProblems, isFailing, warnOfWholeViews } from './cache-problems.js';
import { Campaign } from './campaign.js';
import { checkConfinement, confinedToLabels } from './confinement.js';
import { Connections } from './connections.js';
import { Leading, type LeadingContext } from './leading.js';
import type { ManagerOptions } from './manager-options.js';
import { Reachability, Refusals } from './reachability.js';
import { whySkipped } from './skipped-controllers.js';

/** What a health check needs to know. */
export interface ManagerStatus {
  readonly role: 'connecting' | 'standby' | 'leader' | 'stopped';
  /** Who leads, on a standby. */
  readonly holder?: string;
  /** Whether every cache that controllers declared has been filled, apart from kinds that are not served. */
  readonly isWarm: boolean;
  /** Whether every controller has started and has nothing to do, delayed keys aside. */
  readonly isIdle: boolean;
  readonly problems: readonly Problem[];
}

/** Runs controllers on shared caches, as leader or warm standby, and answers questions about them. */
export class Manager {
  /** Resolves when every controller first runs, or waits for a kind that is not served. If `run` ends before that, it rejects. */
  readonly started: Promise<void>;
  readonly #controllers: readonly Controller[];
  readonly #skipped: readonly Controller[];
  readonly #options: ManagerOptions;
  readonly #logger: Logger;
  readonly #metrics: Metrics;
  #settleStarted?: { resolve: () => void; reject: (error: unknown) => void };
  #role: ManagerStatus['role'] = 'connecting';
  #parts?: { informers: Informers; reachability: Reachability; campaign?: Campaign };
  #leading?: Leading;

  constructor(controllers: readonly Controller[], options: ManagerOptions = {}) {
    const twice = controllers.find(
      ({ name }, i) => controllers.findIndex((one) => one.name === name) < i,
    );
    if (twice) throw new ConfigError(`the controller ${twice.name} is given twice`);
    checkConfinement(controllers, options);
    this.#controllers = controllers
      .filter(({ isEnabled }) => isEnabled)
      .map((one) => confinedToLabels(one, options.labelSelector));
    this.#skipped = controllers.filter(({ isEnabled }) => !isEnabled);
    this.#options = options;
    this.#logger = options.logger ?? createLogger();
    this.#metrics = new Metrics(options.registry);
    this.started = new Promise((resolve, reject) => (this.#settleStarted = { resolve, reject }));
    this.started.catch(() => undefined);
  }

  /** Resolves after a clean stop by `signal`. Rejects with a `ConfigError` for a set-up that cannot work. */
  async run(): Promise<void> {
    const connections = await this.#connect().catch((error: unknown) => this.#fail(error));
    const stop = childOf(this.#options.signal);
    // Informers outlive the stop, to see the last writes settle.
    const background = childOf(undefined);
    try {
      await this.#serve(connections, stop.signal, background.signal);
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#role = 'stopped';
      this.#settleStarted?.reject(new Error('the manager stopped before its controllers started'));
      stop.abort();
      background.abort();
      connections.close();
    }
  }

  /** Its role and its problems, at this moment. */
  status(): ManagerStatus {
    const { informers, campaign } = this.#parts ?? {};
    return {
      role: this.#role,
      holder: campaign?.holder,
      isWarm:
        informers?.standing.every(({ cursor, isUnserved }) => cursor !== '' || isUnserved) ?? false,
      isIdle: this.#leading?.runs.every((run) => run.isIdle) ?? false,
      problems: this.#problems(),
    };
  }

  /** What each controller last decided about an object. Only a leader knows. */
  explain(resource: View, at: ObjectName): Explanation[] {
    return this.#leading?.runs.flatMap((run) => run.explain(resource, at)) ?? [];
  }

  /** Every decision that is remembered, and every reconcile under way. There may be many thousands. */
  explainAll(): KeyedExplanation[] {
    return this.#leading?.runs.flatMap((run) => run.explainAll()) ?? [];
  }

  /** The kinds that keep a controller from starting, because the server does not serve them. */
  unserved(): { readonly controller: string; readonly view: View }[] {
    return (this.#leading?.runs ?? []).flatMap(({ controller, unserved }) =>
      unserved.map((view) => ({ controller: controller.name, view })),
    );
  }

  /** A page that a running controller serves. Any of the controller's names will do. */
  async debug(
    controller: string,
    page: string,
    query = new URLSearchParams(),
  ): Promise<DebugPage | undefined> {
    const run = this.#leading?.runs.find(({ controller: { name, aliases } }) =>
      [name, ...aliases].includes(controller),
    );
    return run?.debug(page, query);
  }

  async #connect(): Promise<Connections> {
    for (const controller of this.#controllers) await controller.validate?.();
    const config = await loadKubeconfig(this.#options);
    for (const problem of config.warnings ?? []) {
      this.#logger.warn({ problem }, 'The kubeconfig may be mistaken');
    }
    return new Connections(config, this.#options, this.#metrics, this.#logger);
  }

  #fail(error: unknown): never {
    this.#role = 'stopped';
    this.#settleStarted?.reject(error);
    throw error;
  }

  async #serve(
    connections: Connections,
    stop: AbortSignal,
    background: AbortSignal,
  ): Promise<void> {
    const [options, logger, controllers] = [this.#options, this.#logger, this.#controllers];
    const election = options.dryRun ? undefined : options.leaderElection;
    const watchers = controllers.flatMap(({ name, watches }) =>
      Object.values(watches).map((view) => ({ controller: name, view })),
    );
    const informers = new Informers(watchers, {
      ...options,
      rest: connections.shared,
      logger,
      metrics: this.#metrics,
    });
    warnOfWholeViews(watchers, logger);
    const reachability = new Reachability(connections, logger);
    const onRestore = (): void => {
      for (const informer of informers.all) informer.distrust();
    };
    const campaign =
      election &&
      new Campaign(election, { connections, reachability, informers, logger, onRestore });
    const context = {
      controllers,
      connections,
      options,
      informers,
      logger,
      metrics: this.#metrics,
    };
    this.#parts = { informers, reachability, campaign };
    if (election) this.#reportRole(election.name, background);

    const refusals = new Refusals(connections.config.server);
    await reachability.wait(stop, (error) => {
      refusals.note(error);
    });
    await options.onConnected?.(new Client(connections.shared, { signal: stop }), logger, stop);
    // Not earlier, so that a set-up that cannot connect ends with its one line.
    for (const one of this.#skipped) {
      logger.info({ controller: one.name, reason: whySkipped(one) }, 'Controller skipped');
    }
    void reachability.monitor(background, () => informers.all.some(({ failure }) => failure));
    // Not before the Lease has been tried: a list begun after winning it needs no other proof.
    let watching: Promise<void> | undefined;
    const watch = (): void => {
      watching ??= informers.run(background);
    };
    while (!stop.aborted) {
      const leadership = await campaign?.win(stop, () => {
        this.#role = 'standby';
        watch();
      });
      if (campaign && !leadership) return;
      await this.#lead(context, leadership, stop, watch);
    }
  }

  async #lead(
    context: LeadingContext,
    leadership: Leadership | undefined,
    stop: AbortSignal,
    watch: () => void,
  ): Promise<void> {
    const leading = (this.#leading = new Leading(context, leadership, stop));
    this.#role = 'leader';
    void this.#parts?.campaign?.resignIfCutOff(leading);
    try {
      if (leadership) this.#options.leaderElection?.onElected?.();
      const starting = leading.start();
      watch();
      if (await starting) {
        this.#logger.info(
          { controllers: this.#controllers.map(({ name }) => name).join(',') },
          'Controllers started',
        );
        this.#settleStarted?.resolve();
      }
      await leading.ended();
      if (!stop.aborted)
        this.#logger.warn({ reason: messageOf(leading.signal.reason) }, 'No longer the leader');
    } finally {
      this.#role = 'standby';
      await leading.finish();
      this.#leading = undefined;
    }
  }

  #reportRole(name: string, signal: AbortSignal): void {
    const help = '1 on the holder of the Lease, and 0 on a standby.';
    this.#metrics.sampled(
      { name: 'leader_election_master_status', help, labelNames: ['name'] },
      signal,
      (gauge) => {
        gauge.set({ name }, Number(this.#role === 'leader'));
      },
    );
  }

  #problems(): Problem[] {
    const { informers, reachability, campaign } = this.#parts ?? {};
    const outside: Problem[] = [
      { source: 'apiserver', message: reachability?.failure },
      { source: 'leader-election', message: campaign?.failure },
    ].flatMap(({ source, message }) => (message ? [{ source, message, restartHelps: false }] : []));
    const isHindered = outside.length > 0 || informers?.all.some(isFailing);
    if (informers) outside.push(...cacheProblems(informers));
    const inside = this.#leading?.problems() ?? [];
    // A reconcile that waits on a cache which cannot be filled would wait again after a restart.
    return [
      ...outside,
      ...inside.map((one) => ({ ...one, restartHelps: one.restartHelps && !isHindered })),
    ];
  }
}

/** Runs controllers until `signal` aborts. */
export function runControllers(
  controllers: readonly Controller[],
  options?: ManagerOptions,
): Promise<void> {
  return new Manager(controllers, options).run();
}
