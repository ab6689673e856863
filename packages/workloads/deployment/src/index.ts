export { deploymentController } from './controller.js';
