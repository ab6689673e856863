export { serviceCidrController } from './controller.js';
