export { controllers } from '@kcm/controllers';
export { main } from './program.js';
