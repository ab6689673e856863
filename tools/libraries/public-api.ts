import { join, relative } from 'node:path';
import ts from 'typescript';
import { ROOT, type Library } from './libraries.js';

/** What the built declarations of one library promise. */
export interface PublicApi {
  readonly library: Library;
  /** The declarations that each import specifier gives. */
  readonly entries: ReadonlyMap<string, readonly string[]>;
  /** The library's other declarations that those refer to. */
  readonly supporting: readonly string[];
  /** The types among them that a module exports and no entry does. A user's own declarations cannot name them. */
  readonly unreachable: readonly string[];
}

const printer = ts.createPrinter();
/** With the comment before it. */
const PRIVATE_MEMBER = /^( +\/\*\*(?:(?!\*\/)[^])*\*\/\n)? +(#private|private .*);\n/gm;

/** Reads dist, so the libraries must have been built. */
export function publicApis(libraries: readonly Library[]): PublicApi[] {
  const roots = libraries.flatMap((library) => entriesOf(library).map(([, path]) => path));
  const program = ts.createProgram(roots, { module: ts.ModuleKind.NodeNext, noLib: true });
  return libraries.map((library) => publicApi(program, library));
}

function entriesOf({ name, directory, exports }: Library): [specifier: string, path: string][] {
  return Object.entries(exports).map(([at, { types }]) => [
    name + at.slice(1),
    join(directory, types),
  ]);
}

function publicApi(program: ts.Program, library: Library): PublicApi {
  const checker = program.getTypeChecker();
  const entries = new Map<string, string[]>();
  const statements = new Set<ts.Statement>();
  for (const [specifier, path] of entriesOf(library)) {
    const file = program.getSourceFile(path);
    const module = file && checker.getSymbolAtLocation(file);
    if (!module) throw new Error(`${relative(ROOT, path)} is missing: run \`npm run build\``);
    const exported = checker.getExportsOfModule(module).flatMap((one) => declaring(checker, one));
    entries.set(specifier, printed(exported));
    for (const statement of exported) statements.add(statement);
  }

  const exportedCount = statements.size;
  const follow = (node: ts.Node): void => {
    const symbol = ts.isIdentifier(node) ? checker.getSymbolAtLocation(node) : undefined;
    for (const statement of symbol ? declaring(checker, symbol) : []) {
      const isOurs = !relative(join(library.directory, 'dist'), pathOf(statement)).startsWith('..');
      if (isOurs) statements.add(statement);
    }
    node.forEachChild(follow);
  };
  // A set's iteration reaches what is added during it.
  for (const statement of statements) follow(statement);
  const supporting = [...statements].slice(exportedCount);
  const unreachable = supporting
    .filter(isExportedType)
    .map((statement) => `${nameOf(statement)} in ${relative(ROOT, pathOf(statement))}`);
  return { library, entries, supporting: printed(supporting), unreachable };
}

/** The top-level statements that declare a symbol, wherever it was imported from. */
function declaring(checker: ts.TypeChecker, symbol: ts.Symbol): ts.Statement[] {
  const original = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  return (original.declarations ?? [])
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .filter((node) => ts.isStatement(node))
    .filter(({ parent }) => ts.isSourceFile(parent));
}

function pathOf(statement: ts.Statement): string {
  return statement.getSourceFile().fileName;
}

function isExportedType(statement: ts.Statement): boolean {
  if (ts.isVariableStatement(statement)) return false;
  return statement.getFirstToken()?.kind === ts.SyntaxKind.ExportKeyword;
}

function nameOf(statement: ts.Statement): string {
  const node = ts.isVariableStatement(statement)
    ? statement.declarationList.declarations[0]
    : (statement as ts.DeclarationStatement);
  return node?.name?.getText() ?? '';
}

/** With their doc comments, and in order of name, so that a move does not change the report. */
function printed(statements: readonly ts.Statement[]): string[] {
  return statements
    .toSorted((a, b) => nameOf(a).localeCompare(nameOf(b), 'en'))
    .map((one) => printer.printNode(ts.EmitHint.Unspecified, one, one.getSourceFile()))
    .map((text) =>
      text.replace(/^(export declare|export|declare) /m, '').replace(PRIVATE_MEMBER, ''),
    )
    .map((text) => text.replaceAll(/import\("[^"]+"\)\./g, ''));
}
