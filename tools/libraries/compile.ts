import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import ts from 'typescript';
import { Dist } from './dist.js';
import type { Library } from './libraries.js';

/**
 * Writes each library's dist, and returns the compiler's complaints. The declarations come from one
 * program, since one for each library would spend most of its time reading the same types of Kubernetes.
 */
export async function compile(
  tsconfig: string,
  libraries: readonly Library[],
  privateLibraries: readonly Library[],
): Promise<string> {
  const config = JSON.parse(readFileSync(tsconfig, 'utf8')) as unknown;
  const { fileNames, options, errors } = ts.parseJsonConfigFileContent(
    config,
    ts.sys,
    dirname(tsconfig),
  );
  const program = ts.createProgram(fileNames, options);
  const problems = [...errors, ...program.getOptionsDiagnostics()];
  const { outputFiles } = await build({
    entryPoints: fileNames,
    outbase: dirname(tsconfig),
    outdir: dirname(tsconfig),
    write: false,
    tsconfig,
    platform: 'node',
    target: 'node20',
    sourcemap: true,
    sourcesContent: false,
  });
  const code = new Map(outputFiles.map(({ path, text }) => [path, text]));

  for (const library of libraries) {
    rmSync(join(library.directory, 'dist'), { recursive: true, force: true });
    const dist = new Dist(library, privateLibraries);
    dist.fill(
      fileNames.filter((file) => dist.isOwn(file)),
      (source, write) => {
        const stem = source.replace(/ts$/, 'js');
        for (const path of [stem, `${stem}.map`]) {
          const text = code.get(path);
          if (text === undefined)
            throw new Error(`${source} is missing, or is left out by ${tsconfig}`);
          write(path, text);
        }
      },
    );
    // Only the declarations that the exports lead to are written, which spares inferring the rest.
    const entries = Object.values(library.exports).map((to) =>
      join(library.directory, to['@kcm/source']),
    );
    dist.fill(entries, (source, write) => {
      const file = program.getSourceFile(source);
      if (!file) throw new Error(`${source} is missing, or is left out by ${tsconfig}`);
      problems.push(...program.emit(file, write).diagnostics);
    });
  }
  return ts.formatDiagnostics(problems, ts.createCompilerHost(options));
}
