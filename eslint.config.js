import { fileURLToPath } from 'node:url';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { mayImport, projectsIn } from './tools/nx/boundaries.js';

const TESTS = ['**/*.test.ts', '**/*.fixture.ts', 'e2e/**/*.ts'];

/** Core's folders. Each may import only those in later rows. */
const CORE_LAYERS = [
  ['operator'],
  ['program'],
  ['manager'],
  ['controller', 'leader', 'schema'],
  ['kinds'],
  ['cache', 'queue'],
  ['client'],
  ['transport', 'codec'],
  ['api'],
  ['time', 'telemetry'],
];

const EVERYWHERE = [
  { regex: '^@kcm/[^/]+/(src|dist)', message: 'Import a package by its name.' },
  { regex: '^(\\.\\./)+[^.].*/src/', message: 'Import another package by its name.' },
];
const ONLY_CORE = {
  regex: '^@kcm/(?!(core|pod-control|revision-history)$)',
  message: 'A library imports @kcm/core and no other package of ours.',
};

function forbid(...patterns) {
  return { 'no-restricted-imports': ['error', { patterns: [...EVERYWHERE, ...patterns] }] };
}

const libraries = projectsIn(fileURLToPath(new URL('.', import.meta.url)), ['packages']);
const boundaries = libraries.map((library) => {
  const allowed = libraries.filter((other) => mayImport(library, other)).map(({ name }) => name);
  return {
    files: [`${library.folder}/src/**`],
    ignores: TESTS,
    rules: forbid({
      regex: `^(?!(${allowed.join('|')})(/|$))@kcm/`,
      message: `A project tagged ${library.tags.join(' and ')} may not import this one. See tools/nx/boundaries.js.`,
    }),
  };
});

const coreLayers = CORE_LAYERS.slice(0, -1).flatMap((row, depth) =>
  row.map((folder) => {
    const notBelow = CORE_LAYERS.slice(0, depth + 1).flat();
    return {
      files: [`packages/core/src/${folder}/**`],
      ignores: TESTS,
      rules: forbid(ONLY_CORE, {
        regex: `^(\\.\\./)+((${notBelow.join('|')})/|index\\.js)`,
        message: `${folder} may import only the layers below it.`,
      }),
    };
  }),
);

export default defineConfig(
  { ignores: ['**/dist', '.nx'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: ['error', 'smart'], ...forbid() },
  },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ['packages/**/src/**'],
    ignores: TESTS,
    rules: {
      'no-console': 'error',
      'no-restricted-properties': ['error', { object: 'process', property: 'exit' }],
    },
  },
  boundaries,
  coreLayers,
  // The parsers that are fuzzed are internal, and to export them would be a promise.
  { files: ['e2e/fuzz/parsers/*.ts'], rules: { 'no-restricted-imports': 'off' } },
  {
    files: ['packages/core/src/{time,telemetry}/**'],
    ignores: TESTS,
    rules: forbid(ONLY_CORE, {
      regex: '^\\.\\./(?!(time|telemetry)/)',
      message: 'time and telemetry serve every layer, and so import none.',
    }),
  },
  {
    // Tests carry no annotations, so only the rules that catch a test that cannot fail need types.
    files: TESTS,
    extends: [typescript.configs.disableTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/no-non-null-assertion': 'off',
      'no-restricted-properties': [
        'error',
        ...['it', 'test', 'describe'].map((object) => ({ object, property: 'only' })),
        { object: 'jest', property: 'retryTimes' },
      ],
    },
  },
);
