// Bundles the manager and its dependencies into apps/kube-controller-manager/dist.
import { rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const app = new URL('../apps/kube-controller-manager/', import.meta.url);

await rm(new URL('dist', app), { recursive: true, force: true });
await build({
  absWorkingDir: fileURLToPath(app),
  entryPoints: ['src/main.ts'],
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  conditions: ['@kcm/source'],
  // CommonJS dependencies load Node's own modules with `require`.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
});
