export { podDeletionCost } from './context.js';
export { defineReplicaController } from './controller.js';
export { roomFor } from './replacement.js';
