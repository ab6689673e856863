export { serviceAccountTokenController } from './controller.js';
