export { persistentVolumeClaimProtection } from './controller.js';
