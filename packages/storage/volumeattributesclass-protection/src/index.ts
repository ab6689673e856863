export { volumeAttributesClassProtection } from './controller.js';
