export { scaffoldedThingController } from './controller.js';
