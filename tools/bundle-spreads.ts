import ts from 'typescript';

/**
 * The same JavaScript, with `{ ...a, b }` written as `{ ...null, ...a, b }`. When a literal begins
 * with a spread and then adds a field, Node 20 makes a new hidden class each time that it runs. That is
 * ten times as slow, fills the old heap, and slows all code that reads the object.
 */
export function withCheapSpreads(code: string): string {
  const file = ts.createSourceFile('bundle.js', code, ts.ScriptTarget.Latest);
  const pieces: string[] = [];
  let copiedTo = 0;
  const visit = (node: ts.Node): void => {
    // A pattern that is assigned to parses as a literal too, but nothing can follow its spread.
    const [first, second] = ts.isObjectLiteralExpression(node) ? node.properties : [];
    if (first && second && ts.isSpreadAssignment(first)) {
      pieces.push(code.slice(copiedTo, first.pos), '...null,');
      copiedTo = first.pos;
    }
    ts.forEachChild(node, visit);
  };
  visit(file);
  return pieces.join('') + code.slice(copiedTo);
}
