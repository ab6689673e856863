export { operatorManifests, type ManifestOptions } from './manifests.js';
export type { Installation, Operator } from './operator.js';
export { operatorOptions } from './operator-options.js';
export { permissionsOf, rolesFor, type Manifest } from './rbac.js';
export { runOperator } from './run-operator.js';
export { toYaml } from './yaml.js';
