export { ephemeralVolumeController } from './controller.js';
