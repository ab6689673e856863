// The parts that `runOperator` and the manager's own program are both made of.
export { failure, json, NOT_FOUND, text, type Answer } from './answer.js';
export { choice, CommandLine, type Flag, type Flags } from './command-line.js';
export {
  connectionFlags,
  connectionOptions,
  flagsOf,
  helpFlag,
  leaderElectFlag,
  leaseTimingFlags,
  logFlags,
  parseGate,
} from './common-flags.js';
export { checksOf, fails, healthDetails, probe, type Check, type Probe } from './health.js';
export { defaultOf, groupHelp, helpEntry, helpSection, usageOf, type FlagGroup } from './help.js';
export { exitAfter, untilSignalled } from './process.js';
export { addProcessMetrics } from './process-metrics.js';
export { misspelling, suggestion } from './suggestion.js';
