export { storageVersionGarbageCollector } from './controller.js';
