export { persistentVolumeProtection } from './controller.js';
