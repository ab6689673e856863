export { daemonSetController } from './controller.js';
