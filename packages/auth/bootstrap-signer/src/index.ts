export { bootstrapSignerController } from './controller.js';
