export { migrate, type InTreeSources, type Origin } from './migration.js';
export { MIGRATED, migratedPluginNamed, migratedPluginOf } from './plugins.js';
export { claimKeyOf, claimOf, claimsOf, isMadeFor, type ClaimName } from './pod-claims.js';
export { volumeNameOf, csiVolumeName, directVolumeName, type CsiIdentity } from './volume-names.js';
export {
  OPERATION_BUCKETS,
  operationDurations,
  type StorageOperation,
} from './operation-durations.js';
