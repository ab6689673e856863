import { ConfigError, type Logger, type ManagerOptions } from '@kcm/core';
import { electionFlags } from './flags/program-flags.js';
import type { Settings } from './flags/settings.js';

export const GOS_LEASE = {
  namespace: electionFlags.namespace.default,
  name: electionFlags.name.default,
};

export function isOnGosLease({ isOn, namespace, name }: Settings['election']): boolean {
  return isOn && namespace === GOS_LEASE.namespace && name === GOS_LEASE.name;
}

/** The election, with the guards that keep `*` from silently stopping the controllers that we lack. */
export function electionFor(
  { election, isStarIncomplete, missing }: Settings,
  logger: Logger,
): ManagerOptions['leaderElection'] {
  if (!election.isOn) return undefined;
  const { name, namespace } = election;
  let mustWarn = isOnGosLease(election) && missing.length > 0;
  return {
    ...election,
    onForeignHolder(holder) {
      if (!isStarIncomplete) return;
      throw new ConfigError(
        `another program (${holder}) holds the Lease ${namespace}/${name}, and winning it would ` +
          'stop the controllers that this one lacks: list ours in --controllers to go ahead, and ' +
          'to run beside it also disable them there and set --leader-elect-resource-name',
      );
    },
    onElected() {
      if (!mustWarn) return;
      mustWarn = false;
      logger.warn(
        { controllers: missing.join(',') },
        "We hold Go's Lease, so nobody runs these controllers",
      );
    },
  };
}
