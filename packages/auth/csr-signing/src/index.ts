export { csrSigningController } from './controller.js';
