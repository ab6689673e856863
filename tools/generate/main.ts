// Writes the files that follow from the controllers' declarations and the libraries' types.
import { writeFile } from 'node:fs/promises';
import { apiReport } from '../libraries/api-report.js';
import { libraries } from '../libraries/libraries.js';
import { publicApis } from '../libraries/public-api.js';
import { outputs } from './outputs.js';

const reports = publicApis(libraries()).map(apiReport);
for (const [path, text] of [...(await outputs()), ...reports]) await writeFile(path, text);
