// Starts a new controller package: `npm run new-controller -- NAME`.
import { scaffold } from './scaffold.js';

const [name, ...rest] = process.argv.slice(2);
try {
  if (name === undefined || rest.length > 0) throw new Error('give one name, such as daemonset');
  console.log((await scaffold(process.cwd(), name)).join('\n'));
  console.log(`
Next, as "Adding a controller" in CONTRIBUTING.md describes:
  npm install && npm run generate
  npm test --workspace packages/${name}`);
} catch (error) {
  console.error(`new-controller: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
