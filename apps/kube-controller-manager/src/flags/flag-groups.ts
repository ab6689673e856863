import type { Controller } from '@kcm/core';
import { flagsOf, type Flag, type FlagGroup } from '@kcm/core/program';
import * as flags from './program-flags.js';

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
