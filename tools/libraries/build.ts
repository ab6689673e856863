// Compiles each library's src into its dist.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { compile } from './compile.js';
import { libraries, privateLibraries, ROOT } from './libraries.js';

for (const { directory } of libraries()) {
  copyFileSync(join(ROOT, 'LICENSE'), join(directory, 'LICENSE'));
}
const problems = await compile(join(ROOT, 'tsconfig.build.json'), libraries(), privateLibraries());
if (problems) {
  console.error(problems);
  process.exitCode = 1;
}
