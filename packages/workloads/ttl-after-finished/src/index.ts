export { ttlAfterFinishedController } from './controller.js';
