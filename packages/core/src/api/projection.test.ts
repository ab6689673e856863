import { fileURLToPath } from 'node:url';
import { expect, it } from '@jest/globals';
import ts from 'typescript';

/** The lines that the compiler rejects. */
function rejected(lines: string[]): string[] {
  const file = fileURLToPath(new URL('probe.ts', import.meta.url));
  const options = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    module: ts.ModuleKind.NodeNext,
    types: [],
  };
  const host = ts.createCompilerHost(options);
  const readFile = host.readFile;
  host.readFile = (name) => (name === file ? lines.join('\n') : readFile(name));
  const program = ts.createProgram([file], options, host);
  const source = program.getSourceFile(file)!;
  const errors = program.getSemanticDiagnostics(source);
  return [
    ...new Set(errors.map(({ start }) => lines[source.getLineAndCharacterOfPosition(start!).line])),
  ];
}

it('makes it a compile error to read an unselected field or to PUT a projection', () => {
  const allowed = [
    "import { Pods } from './built-in.js';",
    "import type { ObjectOf } from './resource.js';",
    "import type { Api } from '../controller/api.js';",
    "const view = Pods.select('spec.nodeName', 'status.conditions[type=Ready].status');",
    'declare const api: Api, part: ObjectOf<typeof view>, whole: ObjectOf<typeof Pods>;',
    'part.spec?.nodeName, part.metadata.uid, part.status?.conditions?.[0]?.status;',
    'api.update(Pods, whole);',
  ];
  const forbidden = [
    'part.spec?.hostname;',
    'part.metadata.labels;',
    'part.status?.conditions?.[0]?.reason;',
    "Pods.select('spec.nodename');",
    'api.update(Pods, part);',
    'api.update(view, part);',
    "whole.metadata.name = 'other';",
  ];
  expect(rejected([...allowed, ...forbidden])).toEqual(forbidden);
});
