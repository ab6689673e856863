import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import ts from 'typescript';
import { apiReport } from './api-report.js';
import { libraries } from './libraries.js';
import { publicApis } from './public-api.js';

const NOT_IMPORTED = {
  '@kcm/envtest': [
    // client-node's declarations import these types, and it does not depend on them.
    '@types/ws',
    // The preset hands jest the path of the first, whose peer is the second.
    '@swc/jest',
    '@swc/core',
  ],
};

function packagesImportedIn(directory) {
  const specifiers = readdirSync(directory, { recursive: true })
    .filter((file) => /\.(js|ts)$/.test(file))
    .flatMap((file) => ts.preProcessFile(readFileSync(join(directory, file), 'utf8')).importedFiles)
    .map(({ fileName }) => fileName)
    .filter((specifier) => !isBuiltin(specifier) && !/^\.(?!.*\/src\/)/.test(specifier));
  return specifiers.map((specifier) => /^(@[^/]+\/)?[^/]+/.exec(specifier)[0]);
}

const apis = publicApis(libraries());

it('gives the reference the doc comments of exports and of their members', () => {
  const [, text] = apiReport(apis.find(({ library }) => library.name === '@kcm/core'));
  expect(text).toMatch(/\*\/\nfunction defineController</);
  expect(text).toMatch(/\*\/\n +applyStatus</);
});

for (const api of apis) {
  const { name, directory, dependencies, peerDependencies } = api.library;

  describe(name, () => {
    it('has a current API.md, or else run `npm run generate`', () => {
      const [path, text] = apiReport(api);
      expect(readFileSync(path, 'utf8')).toBe(text);
    });

    it('exports the types that its signatures name', () => {
      expect(api.unreachable).toEqual([]);
    });

    it('depends on exactly what its code and declarations import', () => {
      const used = [...packagesImportedIn(join(directory, 'dist')), ...(NOT_IMPORTED[name] ?? [])];
      expect(new Set(Object.keys({ ...dependencies, ...peerDependencies }))).toEqual(new Set(used));
    });
  });
}
