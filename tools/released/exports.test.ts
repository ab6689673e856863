import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { ROOT } from '../libraries/libraries.js';
import { brokenExports } from './broken-exports.js';
import { readRecord } from './record.js';

/** Unions that gained words on purpose. Only a `switch` that must be exhaustive can notice. */
const WIDENED = [
  /^@kcm\/core Permission\.verbs: Type [^]*Type '"(sign|approve|attest|escalate|bind)"' is not assignable/,
  /^@kcm\/core PlannedWrite\.patchType: Type [^]*Type '"(json|apply)"' is not assignable/,
];

it('still has every export of the release, and none has narrowed', () => {
  const record = readRecord(readFileSync(new URL('api.md', import.meta.url), 'utf8'));
  expect(record.flatMap(({ exported }) => exported).length).toBeGreaterThan(250);
  const broken = brokenExports(record, ROOT);
  expect(broken.filter((line) => !WIDENED.some((known) => known.test(line)))).toEqual([]);
});

const directory = mkdtempSync(join(tmpdir(), 'kcm-released-'));
afterAll(() => rmSync(directory, { recursive: true }));

it('notices each kind of break, and lets additions pass', () => {
  /** What is reported if anything, the released declaration, and today's. */
  const cases = [
    ['gone', 'function gone(): void;', ''],
    ['takes', 'function takes(a: string | number): void;', 'function takes(a: string): void;'],
    ['needs', 'function needs(): void;', 'function needs(a: string): void;'],
    ['gives', 'function gives(): string;', 'function gives(): string | undefined;'],
    ['value', 'const value: { a: 1 };', 'const value: { b: 1 };'],
    ['A.m', 'class A { m(a: 1 | 2): void; }', 'class A { m(a: 1): void; }'],
    ['new B', 'class B { constructor(a?: 1); }', 'class B { constructor(a: 1); }'],
    ['C.s', 'class C { static s(): void; }', 'class C {}'],
    ['Required1', 'interface Required1 { a?: 1 }', 'interface Required1 { a: 1 }'],
    ['Dropped.b', 'interface Dropped { a?: 1; b?: 1 }', 'interface Dropped { a?: 1 }'],
    ['Choice', 'type Choice = 1 | 2;', 'type Choice = 1;'],
    ['Result.a', 'interface Result { a: 1 }', 'interface Result { a?: 1 }'],
    ['', 'type Wider = 1;', 'type Wider = 1 | 2;'],
    ['', 'interface Richer { a: 1 }', 'interface Richer { a: 1; b: 1 }'],
    ['', 'function more(a: 1): 1 | 2;', 'function more(a: 1 | 2, b?: 1): 1;'],
    [
      '',
      ...Array(2).fill(
        'function use(a: Required1, b: Dropped, c: Choice, d: Wider): Result & Richer;',
      ),
    ],
  ];
  mkdirSync(join(directory, 'node_modules'));
  for (const name of ['@kcm', '@kubernetes', 'prom-client']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(directory, 'node_modules', name));
  }
  const today = cases.map(([, , now]) => now && `export declare ${now}`);
  writeFileSync(join(directory, 'today.d.mts'), today.join('\n'));
  const report = `# A\n\n## \`./today.mjs\`\n\n\`\`\`ts\n${cases.map(([, released]) => released).join('\n')}\n\`\`\`\n`;

  const subjects = brokenExports(readRecord(report), directory).map(
    (line) => /^\S+ (.*?):/.exec(line)[1],
  );
  expect(subjects).toEqual(cases.map(([subject]) => subject).filter(Boolean));
});
