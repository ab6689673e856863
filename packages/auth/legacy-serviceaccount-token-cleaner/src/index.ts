export { legacyTokenCleanerController } from './controller.js';
