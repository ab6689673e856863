import { execFileSync } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { compile } from './compile.js';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'kcm-compile-')));
afterAll(() => rmSync(root, { recursive: true }));

function write(path, text) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
}

function library(name, sources) {
  const manifest = {
    name: `@kcm/${name}`,
    type: 'module',
    exports: { '.': { '@kcm/source': './src/index.ts' } },
  };
  write(`${name}/package.json`, JSON.stringify(manifest));
  for (const [file, text] of Object.entries(sources)) write(`${name}/src/${file}`, text);
  mkdirSync(join(root, 'node_modules/@kcm'), { recursive: true });
  symlinkSync(join(root, name), join(root, 'node_modules/@kcm', name));
  return { ...manifest, directory: join(root, name) };
}

it('inlines the code and types of private libraries, so that a dist works without them', async () => {
  const shared = [
    library('inner', { 'index.ts': 'export const two = 2;' }),
    library('outer', {
      'index.ts': "export { count, type Count } from './count.js';",
      'count.ts': `import { two } from '@kcm/inner';
        export interface Count { value: number }
        export const count = (): Count => ({ value: two });`,
    }),
  ];
  const controller = library('controller', {
    'index.ts': "export { counted, later } from './deep/use.js';",
    'deep/use.ts': `import { count } from '@kcm/outer';
      export const counted = count();
      export const later = async () => (await import('@kcm/inner')).two;`,
  });
  const compilerOptions = {
    module: 'nodenext',
    customConditions: ['@kcm/source'],
    lib: ['es2015'],
    types: [],
    declaration: true,
    emitDeclarationOnly: true,
  };
  write('tsconfig.json', JSON.stringify({ compilerOptions, include: ['*/src'] }));

  expect(await compile(join(root, 'tsconfig.json'), [controller], shared)).toBe('');
  for (const gone of ['node_modules', 'inner', 'outer'])
    rmSync(join(root, gone), { recursive: true });

  const script =
    "import { counted, later } from './controller/dist/index.js'; console.log(counted.value + await later())";
  expect(
    execFileSync(process.execPath, ['--input-type=module', '--eval', script], {
      cwd: root,
      encoding: 'utf8',
    }),
  ).toContain('4');
  const read = (path) => readFileSync(join(root, 'controller/dist', path), 'utf8');
  expect(read('deep/use.d.ts')).toContain('import("../inlined/outer/index.js").Count');
  expect(read('inlined/outer/count.d.ts')).toContain('interface Count');
});
