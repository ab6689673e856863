import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { bundleProgram } from './bundle-program.js';

const outdir = mkdtempSync(join(tmpdir(), 'kcm-bundle-'));
let outputs, chunks, atStart;

beforeAll(async () => {
  ({ outputs } = await bundleProgram(outdir));
  chunks = Object.keys(outputs);
  const loaded = new Set(chunks.filter((chunk) => chunk.endsWith('/main.js')));
  for (const chunk of loaded) {
    for (const { path } of staticImportsOf(chunk)) if (path in outputs) loaded.add(path);
  }
  atStart = [...loaded];
});
afterAll(() => rmSync(outdir, { recursive: true }));

const staticImportsOf = (chunk) =>
  outputs[chunk].imports.filter(({ kind }) => kind === 'import-statement');
const has = (library) => (chunk) =>
  Object.entries(outputs[chunk].inputs).some(
    ([path, { bytesInOutput }]) => bytesInOutput > 0 && path.includes(`node_modules/${library}/`),
  );

it('leaves out the library for the schemas of custom resources', () => {
  expect(chunks.filter(has('zod'))).toEqual([]);
});

it('keeps a library that is imported dynamically out of what loads at start', () => {
  expect(atStart.some(has('prom-client'))).toBe(true);
  expect(chunks.filter(has('@peculiar/x509'))).not.toEqual([]);
  expect(atStart.filter(has('@peculiar/x509'))).toEqual([]);
  expect(chunks.filter(has('@marcbachmann/cel-js'))).not.toEqual([]);
  expect(atStart.filter(has('@marcbachmann/cel-js'))).toEqual([]);
});

it("imports none of Node's modules, which would load all that they export", () => {
  expect(atStart.flatMap(staticImportsOf).filter(({ external }) => external)).toEqual([]);
});

it('writes the spreads that Node 20 is slow at in their cheap form', () => {
  const code = chunks.map((chunk) => readFileSync(join(outdir, basename(chunk)), 'utf8')).join('');
  expect(code).toMatch(/\{\.\.\.null,\s*\.\.\.term,/);
  expect(code).not.toMatch(/\{\s*\.\.\.term,/);
});
