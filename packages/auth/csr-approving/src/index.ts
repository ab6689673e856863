export { csrApprovingController } from './controller.js';
