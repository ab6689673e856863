export { measuring } from './metrics.js';
export { checkRootCaFile, readBundle, readRootCa, rootCaFile } from './root-ca.js';
