import { join } from 'node:path';
import ts from 'typescript';
import { ROOT } from '../libraries/libraries.js';
import { claimsAbout } from './claims.js';
import { directionsIn, nameOf, type Entry } from './record.js';

/** What the record names and does not declare. */
const FOREIGN = `
import type { IncomingHttpHeaders } from 'node:http';
import type * as core from '@kcm/core';
import type * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Counter, Gauge, Histogram, Registry } from 'prom-client';
`;

const OPTIONS: ts.CompilerOptions = {
  strict: true,
  module: ts.ModuleKind.NodeNext,
  target: ts.ScriptTarget.ES2023,
  lib: ['lib.es2023.d.ts', 'lib.esnext.disposable.d.ts'],
  types: ['node'],
  typeRoots: [join(ROOT, 'node_modules/@types')],
  skipLibCheck: true,
};

/** Each released export that has gone or narrowed, with the compiler's reason. It reads dist, as seen from `directory`. */
export function brokenExports(entries: readonly Entry[], directory: string): string[] {
  const directionsOf = directionsIn(entries);
  const files = new Map(
    entries.map((entry, i) => {
      const claims = entry.exported.flatMap((one) => claimsAbout(one, directionsOf(nameOf(one))));
      const blocks = claims.map(({ subject, code }) => `// ${subject}\n{ ${code} }`);
      return [
        join(directory, `released-${i}.mts`),
        [scopeOf(entry, entries), ...blocks].join('\n'),
      ];
    }),
  );
  const host = ts.createCompilerHost(OPTIONS);
  host.readFile = (path) => files.get(path) ?? ts.sys.readFile(path);
  const program = ts.createProgram([...files.keys()], OPTIONS, host);
  return [...files].flatMap(([path, text], i) => {
    const file = program.getSourceFile(path);
    const diagnostics = [
      ...program.getSyntacticDiagnostics(file),
      ...program.getSemanticDiagnostics(file),
    ];
    return diagnostics.map(({ start, messageText }) => {
      const subject = [...text.slice(0, start).matchAll(/^\/\/ (.*)/gm)].at(-1)?.[1];
      return `${entries[i]?.specifier ?? ''} ${subject ?? ''}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
    });
  });
}

/** Imports today's meaning of each released name, and declares the types that were not exported as they were. */
function scopeOf(entry: Entry, entries: readonly Entry[]): string {
  const taken = new Set(entry.supporting.map(nameOf));
  const isInScope = ({ specifier }: Entry): boolean =>
    specifier === '@kcm/core' || entry.specifier.startsWith(`${specifier}/`);
  const imports = [entry, ...entries.filter(isInScope)].flatMap(({ specifier, exported }) =>
    exported.map(nameOf).flatMap((name) => {
      if (taken.has(name)) return [];
      taken.add(name);
      return `// ${name}\nimport { ${name === '_default' ? 'default as _default' : name} } from '${specifier}';`;
    }),
  );
  const supporting = entry.supporting.map((one) => `// ${nameOf(one)}\ndeclare ${one.getText()}`);
  return [FOREIGN, ...imports, ...supporting].join('\n');
}
