// Prints as JSON the files that the generator is to write.
import { scaffold } from './scaffold.js';

const [root = '', path = '', goName = ''] = process.argv.slice(2);
try {
  console.log(JSON.stringify([...(await scaffold(root, path, goName))]));
} catch (error) {
  console.error(error instanceof Error ? error.message : String(error));
  process.exitCode = 1;
}
