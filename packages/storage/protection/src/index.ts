export { listOf, protect, type Protection } from './protect.js';
