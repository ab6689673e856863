import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Metafile, type Plugin } from 'esbuild';
import { withCheapSpreads } from './bundle-spreads.js';
import { licencesOf } from './licences.js';

export const APP = fileURLToPath(new URL('../apps/kube-controller-manager/', import.meta.url));

/** An `import` of one of Node's modules loads all that it could export. For `node:http` that is the whole of `fetch`. */
const requireNodeModules: Plugin = {
  name: 'require-node-modules',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'import-statement' ? { path, namespace: 'required' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'required' }, ({ path }) => ({
      contents: `module.exports = require('${path}');`,
    }));
  },
};

/** Replaces the folder `outdir` with a bundle of the manager and its dependencies, and says what went where. */
export async function bundleProgram(
  outdir: string,
  plugins: Plugin[] = [],
  entry = 'src/main.ts',
): Promise<Metafile> {
  await rm(outdir, { recursive: true, force: true });
  const { metafile, outputFiles } = await build({
    absWorkingDir: APP,
    entryPoints: { main: entry },
    outdir,
    plugins: [...plugins, requireNodeModules],
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    conditions: ['@kcm/source'],
    // npm gives each workspace a copy, as a tool's older one is hoisted. An alias takes the app's.
    alias: { 'lru-cache': 'lru-cache' },
    // CommonJS dependencies load Node's own modules with `require`.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    // V8 keeps the text in memory, and at twice the size if a comment has a character beyond Latin-1.
    minifyWhitespace: true,
    lineLimit: 160,
    logLevel: 'warning',
    metafile: true,
    write: false,
  });
  await mkdir(outdir, { recursive: true });
  for (const { path, text } of outputFiles) await writeFile(path, withCheapSpreads(text));
  const bundled = Object.keys(metafile.inputs).map((path) => resolve(APP, path));
  await writeFile(join(outdir, 'LICENSES.txt'), licencesOf(bundled));
  return metafile;
}
