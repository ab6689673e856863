import { setTimeout as sleep } from 'node:timers/promises';
import { systemClock } from '@kcm/core';
import { workLeft } from '../chaos/convergence.js';
import { Kubelets } from '../chaos/kubelets.js';
import { Milestones } from '../chaos/milestones.js';
import { Promises, type Breach } from '../chaos/promises.js';
import { Random } from '../chaos/random.js';
import { Workload } from '../chaos/workload.js';
import type { Change } from '../chaos/world.js';
import { ApiServer } from './api/server.js';
import type { Revision } from './api/store.js';
import { between, happens, pick } from './chance.js';
import { lag, NETWORK_FAULTS, NODE_FAULTS, PROCESS_FAULTS, type Scene } from './faults.js';
import { reset } from './globals.js';
import { wasOvertaken } from './late-pods.js';
import { Link } from './network.js';
import { Replica } from './replica.js';
import {
  controllersOf,
  NODE_LIFECYCLE,
  SCENARIOS,
  type Scenario,
  type ScenarioName,
} from './scenarios.js';
import type { Scheduler } from './scheduler.js';
import { startStage } from './stage.js';
import { describe } from './trace.js';

const ROUNDS = 3;
/** A quota that was charged for a create which failed is right again after five minutes. */
const CONVERGENCE_MS = 400_000;
/** How long it must stay converged. */
const QUIET_MS = 4000;

export interface Result {
  /** The first promise that was broken. */
  readonly breach?: Breach;
  /** Extra pods that no promise covers. See `wasOvertaken`. */
  readonly latePods: number;
  /** How much happened, by a name in the plural. */
  readonly counts: Readonly<Record<string, number>>;
}

/** One seed, from an empty cluster up to the first breach or to convergence. */
export class Run {
  readonly #scenario: Scenario;
  readonly #scheduler: Scheduler;
  readonly #server: ApiServer;
  readonly #busy = new Set<string>();
  readonly #milestones = new Milestones();
  #links: readonly Link[] = [];
  #faults = 0;
  #latePods = 0;
  #fail!: (breach: Breach) => void;

  /** @param print Receives every step, fault, write and log line. It changes nothing. */
  constructor(
    private readonly seed: number,
    name: ScenarioName,
    private readonly print?: (line: string) => void,
  ) {
    this.#scenario = SCENARIOS[name];
    this.#scheduler = reset(seed);
    this.#server = new ApiServer(this.#scenario.kinds ?? []);
  }

  async finish(): Promise<Result> {
    const failure = new Promise<Breach>((resolve) => (this.#fail = resolve));
    const crash = (error: unknown) => this.#crash((error as Error).stack ?? String(error));
    process.on('unhandledRejection', crash).on('uncaughtException', crash);
    const breach = await this.#scheduler
      .run(() => Promise.race([failure, this.#play()]))
      .catch((error: unknown) => (crash(error), failure));
    process.off('unhandledRejection', crash).off('uncaughtException', crash);
    const counts = {
      'virtual seconds': Math.round(this.#scheduler.nowMs / 1000),
      faults: this.#faults,
      writes: this.#server.store.version - 1,
      ...this.#milestones.counts,
    };
    return { breach, latePods: this.#latePods, counts };
  }

  async #play(): Promise<Breach | undefined> {
    const [scheduler, server, scenario] = [this.#scheduler, this.#server, this.#scenario];
    const { client, nodes, storage } = await startStage(new Link(scheduler, server, 20), scenario);
    const setting = {
      client,
      clock: systemClock,
      random: new Random(this.seed, 'workload'),
      nodes: nodes.names,
      note: (text: string) => this.#note('user', text),
      holdDetach: storage && (() => storage.hold('detach')),
    };
    const workload = new Workload(setting, [scenario.area]);
    const { world } = this.#observe(new Promises(workload.deleted));
    await workload.populate();
    const context = {
      controllers: controllersOf(scenario),
      note: this.print && this.#note,
      onCrash: (detail: string) => this.#crash(detail),
    };
    const slowestMs = pick([10, 100, 500]);
    const replicas = ['a', 'b'].map(
      (name) => new Replica(name, new Link(scheduler, server, slowestMs), context),
    );
    this.#links = replicas.map(({ link }) => link);
    const note = (text: string) => this.#note('fault', text);
    const kubelets = new Kubelets(nodes, () => world);
    if (scenario.controllers.includes(NODE_LIFECYCLE))
      void kubelets.run(new AbortController().signal);
    const scene = {
      scheduler,
      server,
      replicas,
      kubelets,
      nodes: nodes.names,
      note,
      busy: this.#busy,
    };
    // The first faults may strike while the controllers are busiest, with all that was just made.
    await sleep(pick([0, 1500]));
    for (let round = 0; round < ROUNDS; round++) await this.#round(scene, workload);
    note('none from here on');

    const endsAtMs = scheduler.nowMs + CONVERGENCE_MS;
    for (let quietMs = 0; quietMs <= QUIET_MS; await sleep(1000)) {
      const [detail] = workLeft(world);
      if (detail && scheduler.nowMs > endsAtMs) return { promise: 'convergence', detail };
      quietMs = detail ? 0 : quietMs + 1000;
    }
  }

  /** A few faults, and a few steps that run into them. */
  async #round(scene: Scene, workload: Workload): Promise<void> {
    const race = happens(0.5) ? pick(workload.races) : undefined;
    const faults = [
      ...Array.from({ length: between(race ? 0 : 1, 2) }, () => pick(NETWORK_FAULTS)),
      ...(race ? [() => lag(scene, race.resource)] : []),
      ...(happens(0.5) ? [pick(PROCESS_FAULTS)] : []),
      ...(this.#scenario.controllers.includes(NODE_LIFECYCLE) ? [pick(NODE_FAULTS)] : []),
    ];
    this.#faults += faults.length;
    const striking = Promise.all(faults.map((fault) => fault(scene)));
    if (race) await workload.attempt(race.step);
    const [enough, pauseMs] = [new AbortController(), between(10, pick([50, 1000]))];
    setTimeout(() => enough.abort(), between(1, 2 * pauseMs));
    await workload.churn(pauseMs, enough.signal);
    await striking;
    await sleep(between(0, 2000));
  }

  #observe(promises: Promises): Promises {
    this.#server.store.follow(1, (revision) => {
      const { before, after, object, resource, version } = revision;
      if (this.print) this.#note(`@${version}`, describe(revision));
      if (resource.kind === 'Event' || object.metadata.namespace === 'kube-system') return;
      this.#busy.add(resource.plural);
      const change = { before, after, object, atMs: Date.now() } as Change;
      this.#milestones.count(change);
      const [breach] = promises.judge(change);
      if (breach && this.#isLatePod(revision)) this.#latePods++;
      else if (breach) this.#fail(breach);
    });
    return promises;
  }

  #isLatePod(revision: Revision): boolean {
    return this.#links.some(
      ({ abandonedAt }) =>
        abandonedAt && wasOvertaken(revision, this.#server.store.since(abandonedAt)),
    );
  }

  #crash(detail: string): void {
    this.#fail({ promise: 'convergence', detail });
  }

  readonly #note = (source: string, text: string): void => {
    this.print?.(
      `${(this.#scheduler.nowMs / 1000).toFixed(3).padStart(8)} ${source.padEnd(5)} ${text}`,
    );
  };
}
