// Compiles each library's src into its dist. The declarations come from one program, since a
// compiler for each library would spend most of its time reading the same types of Kubernetes.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { build } from 'esbuild';
import ts from 'typescript';
import { libraries, ROOT, type Library } from './libraries.js';

const tsconfig = join(ROOT, 'tsconfig.build.json');
const config = JSON.parse(readFileSync(tsconfig, 'utf8')) as unknown;
const { fileNames, options, errors } = ts.parseJsonConfigFileContent(config, ts.sys, ROOT);
const program = ts.createProgram(fileNames, options);
const problems = [...errors, ...program.getOptionsDiagnostics()];

for (const library of libraries()) {
  const [src, dist] = [join(library.directory, 'src'), join(library.directory, 'dist')];
  rmSync(dist, { recursive: true, force: true });
  copyFileSync(join(ROOT, 'LICENSE'), join(library.directory, 'LICENSE'));
  await build({
    entryPoints: fileNames.filter((file) => !relative(src, file).startsWith('..')),
    outbase: src,
    outdir: dist,
    tsconfig,
    platform: 'node',
    target: 'node20',
    sourcemap: true,
    sourcesContent: false,
  });
  declare(library, (path) => join(dist, relative(src, path)));
}

if (problems.length > 0) {
  console.error(ts.formatDiagnostics(problems, ts.createCompilerHost(options)));
  process.exitCode = 1;
}

/** Writes only the declarations that the exports lead to, which spares inferring the rest. */
function declare({ directory, exports }: Library, inDist: (path: string) => string): void {
  const sources = new Set(Object.values(exports).map((to) => join(directory, to['@kcm/source'])));
  // A set's iteration reaches what is added during it.
  for (const source of sources) {
    const write = (besideSource: string, text: string): void => {
      const path = inDist(besideSource);
      if (path.endsWith('.map')) {
        const map = { ...(JSON.parse(text) as object), sources: [relative(dirname(path), source)] };
        writeFileSync(path, JSON.stringify(map));
        return;
      }
      writeFileSync(path, text);
      for (const { fileName } of ts.preProcessFile(text).importedFiles) {
        if (fileName.startsWith('.'))
          sources.add(join(source, '..', fileName.replace(/js$/, 'ts')));
      }
    };
    const file = program.getSourceFile(source);
    if (!file) throw new Error(`${source} is missing, or is left out by ${tsconfig}`);
    problems.push(...program.emit(file, write).diagnostics);
  }
}
