export { measuring } from './metrics.js';
export { checkRootCaFile, readRootCa, rootCaFile } from './root-ca.js';
