export { jobController } from './controller.js';
