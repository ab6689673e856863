export { controllers } from './controllers.js';
export { main } from './program.js';
