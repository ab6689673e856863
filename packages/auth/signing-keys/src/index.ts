export { parseSigningKey, type SigningKey } from './signing-key.js';
