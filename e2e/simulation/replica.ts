import {
  ApiError,
  ConfigError,
  createLogger,
  Manager,
  messageOf,
  type Controller,
} from '@kcm/core';
import { between } from './chance.js';
import type { Link } from './network.js';
import { NO_METRICS, SILENT } from './no-telemetry.js';
import type { Process } from './scheduler.js';

/** The defaults, with fewer renewals. A write has the 5 s between the first two to land. */
const LEASE = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 3000 };
const MOST_SKEW_MS = 2000;

export interface ReplicaContext {
  readonly controllers: readonly Controller[];
  /** Absent unless the run is traced. */
  readonly note?: (source: string, text: string) => void;
  readonly onCrash: (detail: string) => void;
}

/** One machine that runs the manager, in one process after another. */
export class Replica {
  /** When its present process last won the Lease, or -1 if that never has. */
  electedAtMs = -1;
  readonly #skewMs = between(-MOST_SKEW_MS, MOST_SKEW_MS);
  #running!: { process: Process; stopper: AbortController; ended: Promise<void> };
  #starts = 0;

  constructor(
    readonly name: string,
    readonly link: Link,
    private readonly context: ReplicaContext,
  ) {
    this.start();
  }

  start(): void {
    const { controllers, note, onCrash } = this.context;
    const { scheduler, config } = this.link;
    const name = `${this.name}${++this.#starts}`;
    const [process, stopper] = [{ name, skewMs: this.#skewMs }, new AbortController()];
    const write = (line: string) => note?.(name, line.slice(line.indexOf(' ') + 1, -1));
    const run = () =>
      new Manager(controllers, {
        kubeconfig: config,
        contentType: 'application/json',
        signal: stopper.signal,
        logger: note ? createLogger({ level: 'debug', write }) : SILENT,
        registry: NO_METRICS,
        leaderElection: {
          ...LEASE,
          name: 'kube-controller-manager',
          identity: name,
          onElected: () => (this.electedAtMs = scheduler.nowMs),
        },
      })
        .run()
        .catch((error: unknown) => {
          // One that is refused from its start takes that for a wrong set-up, and its kubelet restarts it.
          if (!(error instanceof ConfigError && error.cause instanceof ApiError)) {
            onCrash(`${name} ended: ${messageOf(error)}`);
          } else if (!stopper.signal.aborted) this.start();
        });
    const caller = scheduler.current;
    const ended = new Promise<void>((resolve) => {
      scheduler.after(0, () => void run().then(() => scheduler.after(0, resolve, caller)), process);
    });
    this.#running = { process, stopper, ended };
    this.electedAtMs = -1;
  }

  /** Its requests that have left still arrive. */
  kill(): void {
    this.#running.process.isKilled = true;
    this.link.break('reset');
  }

  /** Resolves when it has stopped cleanly. */
  async stop(): Promise<void> {
    const { process, stopper, ended } = this.#running;
    this.link.scheduler.after(0, () => stopper.abort(), process);
    await ended;
    this.kill();
  }

  freeze(durationMs: number): void {
    this.#running.process.frozenUntilMs = this.link.scheduler.nowMs + durationMs;
  }
}
