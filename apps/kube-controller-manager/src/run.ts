import { childOf, createLogger, Manager, type Logger } from '@kcm/core';
import { Registry } from 'prom-client';
import { checkOnce } from './dry-run/once.js';
import { electionFor } from './election.js';
import type { Settings } from './flags/settings.js';

const DEBUG_FROM_VERBOSITY = 2;

/** Runs the manager and its server until `signal` aborts, and resolves to the exit status. */
export async function run(settings: Settings, signal: AbortSignal): Promise<number> {
  const { verbosity, format } = settings.log;
  const logger = createLogger({
    format,
    level: verbosity >= DEBUG_FROM_VERBOSITY ? 'debug' : 'info',
  });
  const registry = new Registry();
  const stop = childOf(signal);
  const report = settings.dryRun.isOn
    ? new (await import('./dry-run/report.js')).Report((text) => process.stdout.write(text))
    : undefined;
  const manager = new Manager(settings.controllers, {
    ...settings.cluster,
    signal: stop.signal,
    leaderElection: electionFor(settings, logger),
    dryRun: report?.add,
    logger,
    registry,
  });
  const server = settings.serving.port
    ? await (await import('./server/server.js')).serve({ settings, manager, registry, logger })
    : undefined;
  logIgnored(settings, logger);
  const running = manager.run();
  const ends = [running.then(() => 0), ...(server ? [server.failed] : [])];
  try {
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
    await running.catch(() => undefined);
    server?.close();
    if (signal.aborted) logger.info({}, 'Stopped');
  }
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
