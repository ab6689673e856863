import ts from 'typescript';

/** Whether users receive values of a type, supply them, or both. */
export type Direction = 'received' | 'supplied';

/** One import specifier's declarations, as released. */
export interface Entry {
  readonly specifier: string;
  readonly exported: readonly ts.Statement[];
  /** Its package's declarations that those refer to, and that were not exported. */
  readonly supporting: readonly ts.Statement[];
}

/** Reads API.md files, one after another. */
export function readRecord(markdown: string): Entry[] {
  return markdown.split(/^# /m).flatMap((report) => {
    const sections = [...report.matchAll(/^## (.*)\n\n```ts\n([^]*?)^```/gm)].map(
      ([, title = '', code = '']) => ({
        title,
        statements: ts.createSourceFile('api.ts', code, ts.ScriptTarget.Latest, true).statements,
      }),
    );
    const supporting = sections.find(({ title }) => !title.startsWith('`'))?.statements ?? [];
    return sections
      .filter(({ title }) => title.startsWith('`'))
      .map(({ title, statements }) => ({
        specifier: title.slice(1, -1),
        exported: statements,
        supporting,
      }));
  });
}

export function nameOf(statement: ts.Statement): string {
  const node = ts.isVariableStatement(statement)
    ? statement.declarationList.declarations[0]
    : (statement as ts.DeclarationStatement);
  return node?.name?.getText() ?? '';
}

/**
 * Which way each type's values pass, found by following the exported values: a parameter turns the
 * direction round. A received type may gain members, and a supplied one may accept more.
 */
export function directionsIn(entries: readonly Entry[]): (name: string) => Direction[] {
  const statements = entries.flatMap(({ exported, supporting }) => [...exported, ...supporting]);
  const found = new Set<string>();
  // Only the library makes a class's instances or a `Term`, whoever passes them on.
  const madeByUs = new Set(['Term', ...statements.filter(ts.isClassDeclaration).map(nameOf)]);
  const reach = (name: string, passed: Direction): void => {
    const direction = madeByUs.has(name) ? 'received' : passed;
    if (found.has(`${name} ${direction}`)) return;
    found.add(`${name} ${direction}`);
    for (const statement of statements.filter((one) => nameOf(one) === name)) {
      follow(statement, direction);
    }
  };
  const follow = (node: ts.Node, direction: Direction): void => {
    if (ts.isTypeReferenceNode(node)) reach(node.typeName.getText(), direction);
    if (ts.isExpressionWithTypeArguments(node)) reach(node.expression.getText(), direction);
    const opposite = direction === 'received' ? 'supplied' : 'received';
    node.forEachChild((child) => {
      if (ts.isTypeParameterDeclaration(child)) follow(child, 'supplied');
      else follow(child, ts.isParameter(child) ? opposite : direction);
    });
  };
  for (const statement of entries.flatMap(({ exported }) => exported)) {
    if (!ts.isInterfaceDeclaration(statement) && !ts.isTypeAliasDeclaration(statement))
      follow(statement, 'received');
  }
  return (name) => {
    const directions = (['received', 'supplied'] as const).filter((one) =>
      found.has(`${name} ${one}`),
    );
    return directions.length > 0 ? directions : ['received'];
  };
}
