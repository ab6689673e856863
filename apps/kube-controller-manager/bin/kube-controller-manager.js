#!/usr/bin/env node
import { existsSync } from 'node:fs';

const bundle = new URL('../dist/main.js', import.meta.url);

if (existsSync(bundle)) {
  await import(bundle.href);
} else {
  console.error('kube-controller-manager: not built yet: run `npm ci && npm run build` first');
  process.exitCode = 1;
}
