export { replicaSetController } from './controller.js';
