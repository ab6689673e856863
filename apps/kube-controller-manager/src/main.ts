import { exitAfter } from '@kcm/core/program';
import { collectWhenIdle } from './idle-collection.js';
import { main } from './program.js';
import { applyV8Settings } from './v8-settings.js';

applyV8Settings();
collectWhenIdle();
await exitAfter(() => main(process.argv.slice(2)));
