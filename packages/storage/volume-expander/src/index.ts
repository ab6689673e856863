export { persistentVolumeExpander } from './controller.js';
