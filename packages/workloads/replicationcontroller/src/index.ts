export { replicationControllerController } from './controller.js';
