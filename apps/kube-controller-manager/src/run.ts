import { childOf, createLogger, Manager, type Logger } from '@kcm/core';
import { Registry } from 'prom-client';
import { besideGo } from './beside-go.js';
import { checkOnce } from './dry-run/once.js';
import { electionFor, isOnGosLease } from './election.js';
import type { Settings } from './flags/settings.js';
import type { Served } from './server/routes.js';
import { Verbosity } from './verbosity.js';

/** Runs the manager and its server until `signal` aborts, and resolves to the exit status. */
export async function run(settings: Settings, signal: AbortSignal): Promise<number> {
  const verbosity = new Verbosity(settings.log.verbosity);
  const logger = createLogger({ format: settings.log.format, isDebugOn: verbosity.isDebugOn });
  const registry = new Registry();
  const stop = childOf(signal);
  const report = settings.dryRun.isOn
    ? new (await import('./dry-run/report.js')).Report((text) => process.stdout.write(text))
    : undefined;
  // Probes are answered from the start, although which controllers run may be up to the apiserver.
  const served = { settings, manager: connecting(), registry, logger, verbosity };
  const server = settings.serving.port
    ? await (await import('./server/server.js')).serve(served)
    : undefined;
  const failures = server ? [server.failed] : [];
  let running: Promise<void> | undefined;
  try {
    const onUnreachable = (reason: string): void => {
      served.manager = connecting(reason);
    };
    served.settings = await Promise.race([
      besideGo(settings, { logger, signal: stop.signal, onUnreachable }),
      ...failures,
    ]);
    if (signal.aborted) return 0;
    const manager = new Manager(served.settings.controllers, {
      ...settings.cluster,
      signal: stop.signal,
      leaderElection: electionFor(settings, logger),
      detectDuplicateWork: !isOnGosLease(settings.election),
      dryRun: report?.add,
      // These controllers write no unknown field, and to look for one costs the apiserver time.
      fieldValidation: 'Ignore',
      logger,
      registry,
    });
    served.manager = manager;
    logIgnored(served.settings, logger);
    running = manager.run();
    const ends = [running.then(() => 0), ...failures];
    if (!report || !settings.dryRun.once) return await Promise.race(ends);
    const checked = checkOnce({ manager, report, registry, ...settings.dryRun }, stop.signal);
    const { summary, status } = await Promise.race([
      checked,
      ...ends.map((end) => end.then(() => checked)),
    ]);
    process.stdout.write(summary);
    return status;
  } finally {
    stop.abort();
    await running?.catch(() => undefined);
    server?.close();
    if (signal.aborted) logger.info({}, 'Stopped');
  }
}

/** What the server is told until there is a manager. */
function connecting(failure?: string): Served['manager'] {
  const problems = failure ? [{ source: 'apiserver', message: failure, restartHelps: false }] : [];
  return {
    status: () => ({ role: 'connecting', isWarm: false, isIdle: false, problems }),
    explain: () => [],
    debug: () => Promise.resolve(undefined),
  };
}

function logIgnored(settings: Settings, logger: Logger): void {
  const { ignoredFlags, ignoredGates, ignoredSecurityFlags } = settings;
  if (ignoredFlags.length > 0) {
    logger.info(
      { flags: ignoredFlags.join(' ') },
      'These flags do not concern the controllers that run',
    );
  }
  if (ignoredGates.length > 0) {
    logger.info(
      { gates: ignoredGates.join(' ') },
      'These feature gates do not concern the controllers that run',
    );
  }
  for (const { names, reason } of ignoredSecurityFlags) {
    logger.warn({ flags: names.join(' '), reason }, 'These security flags have no effect');
  }
}
