// What the generator of docs/flags.md, and the tests that compare us with Go, need to know.
export { explainFlags } from '../explain/command.js';
export type { Flag } from '@kcm/core/program';
export { declaredGates, fixedGates } from './feature-gates.js';
export { flagGroups } from './flag-groups.js';
export { cloudControllers, goControllers, missingControllers } from './go-controllers.js';
export { goGates } from './go-gates.js';
export { ignoredFlags, refusedFlags } from './go-flags.js';
export { defaultOf, usageOf } from '@kcm/core/program';
