export { podGarbageCollector } from './controller.js';
