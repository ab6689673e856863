export { attachDetachController } from './controller.js';
