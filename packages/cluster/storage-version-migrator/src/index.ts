export { storageVersionMigrator } from './controller.js';
