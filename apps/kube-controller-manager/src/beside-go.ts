import { once } from 'node:events';
import {
  ApiError,
  ConfigError,
  connect,
  Leases,
  messageOf,
  pause,
  systemClock,
  wasLastHeldByAnotherProgram,
  type Client,
  type Logger,
} from '@kcm/core';
import { GOS_LEASE, isOnGosLease } from './election.js';
import type { Settings } from './flags/settings.js';

const RETRY_MS = 500;
const TIMEOUT_MS = 10_000;
/** An apiserver that is starting refuses everyone until it has loaded its roles. */
const REFUSAL_GRACE_MS = 3000;

interface Context {
  readonly logger: Logger;
  readonly signal: AbortSignal;
  /** Called with the reason each time that the apiserver does not answer. */
  readonly onUnreachable: (reason: string) => void;
}

/**
 * The settings, less the controllers that `*` must leave to Go. Only Go's own Lease excludes Go, so
 * off it this may be a set-up of release 0.1, in which Go runs all but twelve.
 */
export async function besideGo(settings: Settings, context: Context): Promise<Settings> {
  const { leftToGo, dryRun, election, cluster } = settings;
  if (leftToGo.length === 0 || dryRun.isOn || isOnGosLease(election)) return settings;
  const client = await connect({ ...cluster, timeoutMs: TIMEOUT_MS });
  const reason = await Promise.race([
    whyGoMayRun(client, context),
    once(context.signal, 'abort').then(() => undefined),
  ]).finally(() => {
    client.close();
  });
  if (reason === undefined) return settings;
  if (settings.besideGo.controllers.length === 0) {
    throw new ConfigError(`--controllers leaves nothing to run beside Go (${reason}): name some`);
  }
  context.logger.warn(
    { reason, controllers: leftToGo.join(',') },
    "Go may be running, so '*' leaves these controllers to it. To run one here, disable it in Go and name it in --controllers",
  );
  return { ...settings, ...settings.besideGo };
}

/** The answer holds for the life of the process, so an apiserver that is down or starting is waited for. */
async function whyGoMayRun(
  client: Client,
  { logger, signal, onUnreachable }: Context,
): Promise<string | undefined> {
  const subject = `the Lease ${GOS_LEASE.namespace}/${GOS_LEASE.name}`;
  let refusedSince: number | undefined;
  let hasWarned = false;
  const isStopped = (): boolean => signal.aborted;
  for (let waitMs = 0; ; waitMs = RETRY_MS) {
    await pause(systemClock, waitMs, signal);
    if (isStopped()) break;
    try {
      const lease = await client.get(Leases, GOS_LEASE);
      const isAnothers = lease !== undefined && wasLastHeldByAnotherProgram(lease);
      return isAnothers ? `another program last held ${subject}` : undefined;
    } catch (error) {
      if (isStopped()) break;
      if (error instanceof ConfigError) throw error;
      if (error instanceof ApiError && error.code < 500 && error.code !== 429) {
        refusedSince ??= performance.now();
        if (performance.now() - refusedSince < REFUSAL_GRACE_MS) continue;
        if (error.code !== 401) return `${subject} cannot be read: ${error.message}`;
        throw new ConfigError(`the apiserver refused our credentials: ${error.message}`, {
          cause: error,
        });
      }
      refusedSince = undefined;
      onUnreachable(messageOf(error));
      if (!hasWarned) logger.warn({ error: messageOf(error) }, 'Waiting for the apiserver');
      hasWarned = true;
    }
  }
  return undefined;
}
