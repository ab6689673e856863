export { controllers } from '@kcm/controllers';
export { main } from './program.js';
export { BESIDE_GO } from './flags/selection.js';
