import ts from 'typescript';

const OPTIONS = {
  strict: true,
  noUncheckedIndexedAccess: true,
  skipLibCheck: true,
  module: ts.ModuleKind.NodeNext,
  customConditions: ['@kcm/source'],
  types: ['node'],
};

/** What the compiler says of these files. A file with a text is read from that and not from the disk. */
export function complaints(files: Record<string, string | undefined>) {
  const host = ts.createCompilerHost(OPTIONS);
  host.readFile = (path) => files[path] ?? ts.sys.readFile(path);
  const program = ts.createProgram(Object.keys(files), OPTIONS, host);
  return Object.keys(files).flatMap((path) => {
    const file = program.getSourceFile(path)!;
    const found = [
      ...program.getSyntacticDiagnostics(file),
      ...program.getSemanticDiagnostics(file),
    ];
    return found.map((one) => ts.formatDiagnostic(one, host));
  });
}
