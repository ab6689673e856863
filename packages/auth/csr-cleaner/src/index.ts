export { csrCleanerController } from './controller.js';
