// `npm run mutants`: fails unless the chaos run catches each mutant within --minutes.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleProgram } from '../../tools/bundle-program.js';
import { readArguments } from './arguments.js';
import { MUTANTS, mutating } from './mutants.js';
import { runChaos } from './run.js';

const promises = [...new Set(MUTANTS.map(({ breaks }) => breaks[0]!))];
const options = readArguments(4, { promises });
const directory = await mkdtemp(join(tmpdir(), 'kcm-mutant-'));
try {
  await writeFile(join(directory, 'package.json'), '{ "type": "module" }');
  for (const mutant of MUTANTS.filter(({ breaks }) => options.promises.includes(breaks[0]!))) {
    await bundleProgram(join(directory, 'dist'), [mutating(mutant)]);
    const program = join(directory, 'dist', 'main.js');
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
