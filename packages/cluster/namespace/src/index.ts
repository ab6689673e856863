export { namespaceController } from './controller.js';
