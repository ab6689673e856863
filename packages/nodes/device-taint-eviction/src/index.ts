export { deviceTaintEvictionController } from './controller.js';
