export { controllers } from '@kcm/controllers';
export { main } from './program.js';
export { BESIDE_GO } from './flags/selection.js';
export { parseFlags, readSettings } from './flags/settings.js';
export { serve } from './server/server.js';
export { Verbosity } from './verbosity.js';
