export { taintEvictionController } from './controller.js';
