export { endpointSliceMirroringController } from './controller.js';
