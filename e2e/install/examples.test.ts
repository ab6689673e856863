import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { REPOSITORY } from './outside.fixture.js';

const read = (path) => readFileSync(join(REPOSITORY, path), 'utf8');
const unindented = (code) => code.replace(/^ +/gm, '');
const examples = readdirSync(join(REPOSITORY, 'docs/examples')).map((file) =>
  unindented(read(`docs/examples/${file}`)),
);

it.each([
  'docs/writing-a-controller.md',
  'docs/shipping-an-operator.md',
  'docs/custom-resources.md',
  'packages/core/README.md',
])('takes every piece of TypeScript in %s from docs/examples', (page) => {
  const excerpts = [...read(page).matchAll(/^```ts\n(.*?)^```$/gms)].map(([, code]) => code);
  expect(excerpts).not.toEqual([]);
  const isFound = (code) => examples.some((example) => example.includes(unindented(code)));
  expect(excerpts.filter((code) => !isFound(code))).toEqual([]);
});

it('keeps the whole Website operator under 150 lines, as the guide says', () => {
  const files = ['website.ts', 'website-operator.ts', 'website-main.ts'];
  const code = files.map((file) => read(`docs/examples/${file}`)).join('');
  expect(code.trimEnd().split('\n').length).toBeLessThan(150);
});
