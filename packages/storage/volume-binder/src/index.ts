export { persistentVolumeBinder } from './controller.js';
