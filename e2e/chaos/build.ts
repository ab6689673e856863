import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { bundleProgram } from '../../tools/bundle-program.js';
import { mutating, type Edit } from './mutants.js';

/** Bundles the program with these edits into a directory, and resolves to its entry point. */
export async function buildWith(edits: readonly Edit[], directory: string): Promise<string> {
  await writeFile(join(directory, 'package.json'), '{ "type": "module" }');
  await bundleProgram(join(directory, 'dist'), edits.map(mutating));
  return join(directory, 'dist', 'main.js');
}
