import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { APP } from './bundle-program.js';

const DIST = join(APP, 'dist');
const read = (chunk) => readFileSync(join(DIST, chunk), 'utf8');
/** esbuild heads each module with its path. */
const has = (library) => (chunk) =>
  new RegExp(`^// .*node_modules/${library}/`, 'm').test(read(chunk));

function withStaticImports(entry) {
  const chunks = new Set([entry]);
  for (const chunk of chunks) {
    for (const [, imported] of read(chunk).matchAll(
      /^(?:import|\} from|import .* from) "\.\/(.*)";$/gm,
    )) {
      chunks.add(imported);
    }
  }
  return [...chunks];
}

it('leaves out the library for the schemas of custom resources', () => {
  expect(readdirSync(DIST).filter(has('zod'))).toEqual([]);
});

it('keeps a library that is imported dynamically out of what loads at start', () => {
  const atStart = withStaticImports('main.js');
  expect(atStart.some(has('prom-client'))).toBe(true);
  expect(readdirSync(DIST).filter(has('@peculiar/x509'))).not.toEqual([]);
  expect(atStart.filter(has('@peculiar/x509'))).toEqual([]);
  expect(readdirSync(DIST).filter(has('@marcbachmann/cel-js'))).not.toEqual([]);
  expect(atStart.filter(has('@marcbachmann/cel-js'))).toEqual([]);
});
