import type { Controller } from '@kcm/core';
import type { Flag, FlagGroup } from '@kcm/core/program';
import * as flags from './program-flags.js';

/** A controller's options that are flags and not feature gates. */
export function flagsOf({ options }: Controller): Flag[] {
  return Object.values(options).filter(({ kind }) => kind !== 'gate');
}

/** Every flag that is honoured, in the order of the help. */
export function flagGroups(controllers: readonly Controller[]): FlagGroup[] {
  const own = {
    Cluster: flags.clusterFlags,
    Controllers: flags.selectionFlags,
    'Leader election': flags.electionFlags,
    'Dry run': flags.dryRunFlags,
    Serving: flags.servingFlags,
    Authentication: flags.authenticationFlags,
    Authorization: flags.authorizationFlags,
    Logging: flags.logFlags,
    General: { help: flags.help, version: flags.version },
  };
  return [
    ...Object.entries(own).map(([title, group]) => ({ title, flags: Object.values<Flag>(group) })),
    ...controllers.map((one) => ({ title: one.name, flags: flagsOf(one) })),
  ].filter((group) => group.flags.length > 0);
}
