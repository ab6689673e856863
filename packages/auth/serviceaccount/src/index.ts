export { serviceAccountController } from './controller.js';
