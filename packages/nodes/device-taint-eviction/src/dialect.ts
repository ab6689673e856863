import { isRecord } from '@kcm/core';
import type { ASTNode } from '@marcbachmann/cel-js';

/** What Kubernetes' CEL means by a form that the library reads otherwise. Each applies to one node's text. */
const REWRITES: readonly { op: ASTNode['op']; from: RegExp; to: string }[] = [
  // A domain that a device lacks is not `in` its map, yet reads as empty. No plain map does both.
  { op: '[]', from: /^(device\s*\.\s*\w+)\s*\[(.*)\]$/s, to: 'domainOf($1, $2)' },
  // The library's `has` takes no index. Everything with fields is a map here.
  { op: 'call', from: /^has\s*\((.*)\.\s*(\w+)\s*\)$/s, to: '("$2" in $1)' },
];

export function inLibraryDialect(expression: string, parse: (text: string) => ASTNode): string {
  let text = expression;
  for (let next: string | undefined = text; next; next = rewriteOne(text, parse(text))) text = next;
  return text;
}

/** Innermost first, so that a node which matches is the form itself and does not merely begin with it. */
function rewriteOne(text: string, part: unknown): string | undefined {
  if (Array.isArray(part)) return part.map((one) => rewriteOne(text, one)).find(Boolean);
  if (!isRecord(part) || !('op' in part)) return undefined;
  const { op, args, range } = part as unknown as ASTNode;
  const inner = rewriteOne(text, args);
  if (inner) return inner;
  const own = text.slice(range.start, range.end);
  const rewrite = REWRITES.find((one) => one.op === op && one.from.test(own));
  if (!rewrite) return undefined;
  return text.slice(0, range.start) + own.replace(rewrite.from, rewrite.to) + text.slice(range.end);
}
