import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleProgram } from '../../tools/bundle-program.js';

/** Bundles own-list.fixture.ts, and returns what gives the `nodeArguments` of a program that lacks some controllers. */
export async function bundleOwnList(cluster) {
  const directory = join(cluster.directory, 'own-list');
  await bundleProgram(
    directory,
    [],
    fileURLToPath(new URL('own-list.fixture.ts', import.meta.url)),
  );
  writeFileSync(join(directory, 'package.json'), '{ "type": "module" }');
  return (...names) => [join(directory, 'main.js'), names.join()];
}
