import { childOf, createLogger, Manager, type Controller, type ManagerOptions } from '@kcm/core';

const MOST_LOG_LINES = 10_000;

export interface RunOptions extends ManagerOptions {
  /** Lets a controller wait for a kind that is not served, as it would in production. Default: false. */
  readonly allowMissingKinds?: boolean;
}

/** Controllers that run in this process. */
export interface Running extends AsyncDisposable {
  readonly manager: Manager;
  /** The latest 10,000 lines at level `info` and above, unless the options named a logger. */
  readonly logs: string[];
  /** Stops them cleanly, and throws if the manager had failed. Stopping the cluster does it too. */
  stop(): Promise<void>;
}

/** Starts a manager with the settings that suit a test. It does not wait for `manager.started`. */
export function launch(controllers: readonly Controller[], options: ManagerOptions): Running {
  const logs: string[] = [];
  const write = (line: string): void => {
    if (logs.push(line.trimEnd()) > MOST_LOG_LINES) logs.shift();
  };
  const stopper = childOf(options.signal);
  const manager = new Manager(controllers, {
    env: {},
    logger: createLogger({ write }),
    rateLimit: { qps: 0, burst: 0 },
    freeze: true,
    ...options,
    signal: stopper.signal,
  });
  let unreported: { error: unknown } | undefined;
  const ended = manager.run().catch(async (error: unknown) => {
    // `started` has already told of a failure that came before it.
    await manager.started.then(
      () => (unreported = { error }),
      () => undefined,
    );
  });
  const stop = async (): Promise<void> => {
    stopper.abort();
    await ended;
    const failure = unreported;
    unreported = undefined;
    if (failure) throw failure.error;
  };
  return { manager, logs, stop, [Symbol.asyncDispose]: stop };
}
