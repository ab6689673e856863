export { disruptionController } from './controller.js';
