export { tokenCleanerController } from './controller.js';
