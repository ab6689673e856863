// `npm run mutants`: fails unless the chaos run catches each mutant within --minutes.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readArguments } from './arguments.js';
import { buildWith } from './build.js';
import { MUTANTS } from './mutants.js';
import { runChaos } from './run.js';

const promises = [...new Set(MUTANTS.map(({ breaks }) => breaks[0]!))];
const options = readArguments(4, { promises });
const directory = await mkdtemp(join(tmpdir(), 'kcm-mutant-'));
try {
  for (const mutant of MUTANTS.filter(({ breaks }) => options.promises.includes(breaks[0]!))) {
    const program = await buildWith([mutant], directory);
    const { areas, faults } = mutant;
    const { breaches, counts, report } = await runChaos({ ...options, program, areas, faults });
    const caught = breaches.find(({ promise }) => mutant.breaks.includes(promise));
    console.log(
      caught
        ? `Without ${mutant.without}: caught after ${counts.faults} faults with seed ${options.seed}. ${caught.detail}.`
        : `Without ${mutant.without}: NOT CAUGHT.\n${report}`,
    );
    if (!caught) process.exitCode = 1;
  }
} finally {
  await rm(directory, { recursive: true });
}
