// `npm run chaos`: five minutes of faults, unless --minutes says otherwise.
import { readArguments } from './arguments.js';
import { FAULT_NAMES } from './faults.js';
import { runChaos } from './run.js';
import { AREAS } from './workload.js';

const options = readArguments(5, { areas: AREAS, faults: FAULT_NAMES });
console.log(`Chaos for ${options.durationMs / 60_000} minutes with seed ${options.seed}`);
const { breaches, report, timeline } = await runChaos(options);
console.log(report);
if (breaches.length > 0) process.exitCode = 1;
else console.log(`The timeline is in ${await timeline.save()}`);
