export { nodeTtlController } from './controller.js';
