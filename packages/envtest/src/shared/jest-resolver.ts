import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { threadId } from 'node:worker_threads';

/** The global through which a test file reaches Node's own `require`, which can load ES modules. */
export const NATIVE_REQUIRE = 'kcmNativeRequire';

/** What jest passes to a resolver, as far as it matters here. */
interface Options {
  readonly conditions?: readonly string[];
  readonly defaultResolver: (request: string, options: Options) => string;
}

/**
 * Without a flag of Node's, jest runs everything as CommonJS. The project's own files are compiled
 * to that. A package of ES modules is loaded by Node instead, so tests also share envtest's copy of core.
 */
export function sync(request: string, options: Options): string {
  if (request.startsWith('.')) return ownFile(request, options);
  const { conditions = [], defaultResolver } = options;
  const directory = process.env.KCM_ENVTEST_CLUSTER;
  if (!directory || isAbsolute(request) || !conditions.includes('require')) {
    return defaultResolver(request, options);
  }
  const file = firstOf(
    () => defaultResolver(request, options),
    () => defaultResolver(request, { ...options, conditions: [...conditions, 'import'] }),
  );
  return isEsModule(file) ? stubFor(file, directory) : file;
}

/** TypeScript has `./controller.js` mean `./controller.ts`. */
function ownFile(request: string, options: Options): string {
  return firstOf(
    () => options.defaultResolver(request, options),
    () => options.defaultResolver(request.replace(/\.([cm]?)js$/, '.$1ts'), options),
  );
}

/** If both fail, the first one's error is the one that names what was asked for. */
function firstOf(first: () => string, second: () => string): string {
  try {
    return first();
  } catch (error) {
    try {
      return second();
    } catch {
      throw error;
    }
  }
}

function isEsModule(file: string): boolean {
  if (!isAbsolute(file) || !file.endsWith('.js')) return file.endsWith('.mjs');
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, 'package.json');
    if (!existsSync(manifest)) continue;
    const text = readFileSync(manifest, 'utf8').trimStart();
    return (JSON.parse(text) as { type?: unknown }).type === 'module';
  }
  return false;
}

/** In a folder named node_modules, which jest neither compiles nor counts in coverage. */
function stubFor(file: string, directory: string): string {
  const name = createHash('sha256').update(file).digest('hex').slice(0, 16);
  const stub = join(directory, 'node_modules', `${name}.cjs`);
  if (existsSync(stub)) return stub;
  mkdirSync(dirname(stub), { recursive: true });
  // Another worker must not read it half written.
  const draft = `${stub}.${process.pid}.${threadId}`;
  writeFileSync(draft, `module.exports = ${NATIVE_REQUIRE}(${JSON.stringify(file)});\n`);
  renameSync(draft, stub);
  return stub;
}
