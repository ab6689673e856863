// Writes the files that follow from the controllers' declarations.
import { writeFile } from 'node:fs/promises';
import { outputs } from './outputs.js';

for (const [path, text] of outputs()) await writeFile(path, text);
