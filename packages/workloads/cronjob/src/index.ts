export { cronJobController } from './controller.js';
