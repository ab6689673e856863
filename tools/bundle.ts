// Bundles the manager and its dependencies into apps/kube-controller-manager/dist.
import { rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { licencesOf } from './licences.js';

const app = new URL('../apps/kube-controller-manager/', import.meta.url);

await rm(new URL('dist', app), { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: fileURLToPath(app),
  entryPoints: ['src/main.ts'],
  outdir: 'dist',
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
  logLevel: 'warning',
  metafile: true,
});

const bundled = Object.keys(metafile.inputs).map((path) => resolve(fileURLToPath(app), path));
await writeFile(new URL('dist/LICENSES.txt', app), licencesOf(bundled));
